// ---- WebGPU ----

const WANTED_LIMITS = [
  'maxBufferSize', 'maxStorageBufferBindingSize', 'maxComputeWorkgroupStorageSize', 'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX', 'maxComputeWorkgroupSizeY', 'maxComputeWorkgroupSizeZ',
];
const ARGUMENTS_BINDING = 0;
const CONSTANTS_BINDING = 1;
const BUFFER_ALIGNMENT = 256;

// The corners of the boxes of size `step` that cover `extents`, each with its own extents.
function* boxesOf(extents, step) {
  for (let z = 0; z < extents[2]; z += step[2])
    for (let y = 0; y < extents[1]; y += step[1])
      for (let x = 0; x < extents[0]; x += step[0])
        yield [[x, y, z], [x, y, z].map((start, axis) => Math.min(step[axis], extents[axis] - start))];
}

async function requestDevice() {
  const adapter = await globalThis.navigator?.gpu?.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('the browser offers no adapter');
  const requiredLimits = Object.fromEntries(WANTED_LIMITS.map(name => [name, adapter.limits[name]]));
  return adapter.requestDevice({ requiredLimits });
}

function bindingsOf(shader) {
  const bindings = new Map();
  for (const { offset, binding, isWritten } of shader.buffers) {
    if (!bindings.has(binding)) bindings.set(binding, { binding, offsets: [], isWritten: false });
    bindings.get(binding).offsets.push(offset);
    bindings.get(binding).isWritten ||= isWritten;
  }
  return [...bindings.values()];
}

async function openWebGpu(settings) {
  const device = settings.device ?? (await requestDevice());
  const pipelines = new Map();
  let loss = null;
  device.lost.then(info => (loss = new Error(`the WebGPU device was lost: ${info.message}`)));

  async function compile(shader, head) {
    const entry = (binding, type) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } });
    const entries = [
      entry(ARGUMENTS_BINDING, 'uniform'),
      ...(shader.constants.length ? [entry(CONSTANTS_BINDING, 'read-only-storage')] : []),
      ...bindingsOf(shader).map(each => entry(each.binding, each.isWritten ? 'storage' : 'read-only-storage')),
    ];
    const module = device.createShaderModule({ code: head + shader.body });
    const fault = (await module.getCompilationInfo()).messages.find(message => message.type === 'error');
    if (fault) throw new Error(`the browser refused line ${fault.lineNum} of the shader: ${fault.message}`);
    const layout = device.createPipelineLayout({ bindGroupLayouts: [device.createBindGroupLayout({ entries })] });
    return device.createComputePipelineAsync({ layout, compute: { module, entryPoint: shader.entry } });
  }

  async function prepare({ webgpu: shader }, dimensions) {
    const head = shader.heads[dimensions - 1] ?? shader.heads[0];
    if (!pipelines.has(shader)) pipelines.set(shader, []);
    return (pipelines.get(shader)[dimensions] ??= await compile(shader, head));
  }

  // Yields what to read back, as {bytes, staging}.
  function submit({ program, grid, blockSize, block, buffers }, pipeline, create) {
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const shader = program.webgpu;
    const entries = [];
    const bind = (binding, size, usage) => {
      const buffer = create(size, usage | COPY_DST | COPY_SRC);
      entries.push({ binding, resource: { buffer } });
      return buffer;
    };
    const places = new Map();
    for (const { binding, offsets } of bindingsOf(shader)) {
      let size = 0;
      const starts = offsets.map(offset => {
        const start = roundUp(size, BUFFER_ALIGNMENT);
        size = start + roundUp(buffers.get(offset).length, 16);
        return start;
      });
      const limit = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
      if (size > limit) throw new RangeError(`a buffer of ${size} bytes is past this device's limit of ${limit}`);
      const buffer = bind(binding, size, STORAGE);
      offsets.forEach((offset, i) => {
        const bytes = buffers.get(offset);
        device.queue.writeBuffer(buffer, starts[i], padded(bytes, roundUp(bytes.length, 4)));
        putWords(block, offset, [starts[i], 0, bytes.length, 0]);
        places.set(offset, [buffer, starts[i]]);
      });
    }
    if (shader.constants.length) {
      const words = Uint32Array.from(shader.constants);
      device.queue.writeBuffer(bind(CONSTANTS_BINDING, roundUp(words.byteLength, 16), STORAGE), 0, words);
    }
    const uniforms = bind(ARGUMENTS_BINDING, block.byteLength, UNIFORM);
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });

    const blocks = extentsOf(grid).map((extent, axis) => Math.ceil(extent / blockSize[axis]));
    for (const [first, counts] of boxesOf(blocks, Array(3).fill(device.limits.maxComputeWorkgroupsPerDimension))) {
      putWords(block, FIRST_BLOCK_OFFSET, first);
      device.queue.writeBuffer(uniforms, 0, block);
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...counts);
      pass.end();
      device.queue.submit([encoder.finish()]);
    }

    const encoder = device.createCommandEncoder();
    const results = shader.buffers.filter(buffer => buffer.isWritten).map(({ offset }) => {
      const bytes = buffers.get(offset);
      const staging = create(roundUp(bytes.length, 4), MAP_READ | COPY_DST);
      encoder.copyBufferToBuffer(...places.get(offset), staging, 0, staging.size);
      return { bytes, staging };
    });
    device.queue.submit([encoder.finish()]);
    return results;
  }

  async function run(launch) {
    const made = [];
    const create = (size, usage) => made[made.push(device.createBuffer({ size, usage })) - 1];
    try {
      const pipeline = await prepare(launch.program, launch.grid.length);
      const filters = ['validation', 'out-of-memory'];
      let results, faults;
      filters.forEach(filter => device.pushErrorScope(filter));
      try {
        results = submit(launch, pipeline, create);
      } finally {
        faults = Promise.all(filters.map(() => device.popErrorScope()));
      }
      const fault = (await faults).find(Boolean);
      if (fault) throw new Error(fault.message);
      await Promise.all(results.map(({ staging }) => staging.mapAsync(GPUMapMode.READ)));
      for (const { bytes, staging } of results) bytes.set(new Uint8Array(staging.getMappedRange(), 0, bytes.length));
    } catch (error) {
      // A lost device may fail its work before it says that it is lost. Nothing else aborts the mapping of our buffers.
      if (error.name === 'AbortError') loss ??= new Error(`the WebGPU device was lost: ${error.message}`);
      throw loss ?? error;
    } finally {
      made.forEach(buffer => buffer.destroy());
    }
  }

  return { mode: 'webgpu', prepare, run, isLost: () => !!loss, close: () => settings.device || device.destroy() };
}

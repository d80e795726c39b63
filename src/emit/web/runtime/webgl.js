// ---- WebGL 2 ----
// A fragment runs one thread, and outputs a value and an address for each of its stores, which are then made here.

const TARGET_SHIFT = 9; // a draw runs up to 512 x 512 threads
const MOST_OUTPUTS = 4;
const OTHER_UNIFORMS = 4; // vectors, besides the arguments
const TABLES = 0; // in a shader's inputs
const TABLE_SHIFT = 11;
const NO_STORE = 0xffffffff;
const CUT_SHORT = 0xfffffffe;
const ALLOWANCE = 0xffffffff; // of a thread's work: the most, since a browser stops a long draw itself

function makeCanvas(width, height) {
  if (!globalThis.document) return new OffscreenCanvas(width, height);
  return Object.assign(document.createElement('canvas'), { width, height });
}

function openWebGl(settings) {
  const gl = settings.context ?? makeCanvas(1, 1).getContext('webgl2', { antialias: false, depth: false });
  if (!gl?.texStorage2D) throw new Error(settings.context ? 'the context is not WebGL 2' : 'the browser lacks WebGL 2');
  const programs = new Map();

  // What was made before a loss is of no use once the context is restored.
  let wasLost = false;
  const onLoss = () => (wasLost = true);
  gl.canvas.addEventListener('webglcontextlost', onLoss);
  const check = () => {
    const code = gl.getError();
    if (gl.isContextLost()) throw new Error('the WebGL context was lost');
    if (code) throw new Error(code === gl.OUT_OF_MEMORY ? 'WebGL is out of memory' : `WebGL gave error ${code}`);
  };

  function checkLimits({ inputs, argumentVectors }) {
    const units = gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS);
    const vectors = gl.getParameter(gl.MAX_FRAGMENT_UNIFORM_VECTORS) - OTHER_UNIFORMS;
    if (gl.isContextLost()) check();
    if (inputs.length > units)
      throw new RangeError(`it reads ${inputs.length} buffers, past this device's limit of ${units}`);
    if (argumentVectors > vectors)
      throw new RangeError(`its arguments take ${16 * argumentVectors} bytes, past this device's ${16 * vectors}`);
  }

  function prepare({ webgl2: shader }) {
    if (gl.isContextLost()) check();
    if (programs.has(shader)) return programs.get(shader);
    checkLimits(shader);
    const program = gl.createProgram();
    const stages = [[gl.VERTEX_SHADER, shader.vertex], [gl.FRAGMENT_SHADER, shader.fragment]].map(([type, text]) => {
      const stage = gl.createShader(type);
      gl.shaderSource(stage, text);
      gl.compileShader(stage);
      gl.attachShader(program, stage);
      return stage;
    });
    gl.linkProgram(program);
    const log = stages.map(stage => gl.getShaderInfoLog(stage)).join('') || gl.getProgramInfoLog(program);
    stages.forEach(stage => gl.deleteShader(stage));
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      gl.deleteProgram(program);
      if (gl.isContextLost()) check();
      throw new Error(`the browser refused the shader: ${log}`);
    }
    programs.set(shader, program);
    return program;
  }

  // The page may have used the context too.
  function resetState() {
    for (let count = 0; count < 8 && gl.getError(); ) count++;
    for (const name of ['BLEND', 'CULL_FACE', 'SCISSOR_TEST', 'RASTERIZER_DISCARD']) gl.disable(gl[name]);
    for (const side of ['PACK', 'UNPACK']) {
      gl.bindBuffer(gl[`PIXEL_${side}_BUFFER`], null);
      gl.pixelStorei(gl[`${side}_ALIGNMENT`], 4);
      for (const name of ['ROW_LENGTH', 'SKIP_ROWS', 'SKIP_PIXELS']) gl.pixelStorei(gl[`${side}_${name}`], 0);
    }
    gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, false);
    gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, false);
    gl.colorMask(true, true, true, true);
  }

  function bindBuffers({ block, buffers }, shader, uniform, createTexture) {
    const side = gl.getParameter(gl.MAX_TEXTURE_SIZE);
    const limit = Math.min(4 * side * side, 2 ** 31);
    const upload = (unit, bytes, shift) => {
      if (unit < 0) return;
      const [width, height] = [1 << shift, Math.ceil(bytes.length / (4 << shift))];
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindSampler(unit, null);
      createTexture(gl.RGBA8UI, width, height);
      const rows = padded(bytes, 4 * width * height);
      gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, width, height, gl.RGBA_INTEGER, gl.UNSIGNED_BYTE, rows);
      gl.uniform1i(uniform(`weft_buffer${unit}`), unit);
    };
    upload(shader.inputs.indexOf(TABLES), bytesOf(Uint32Array.from(shader.tables)), TABLE_SHIFT);
    for (const [offset, bytes] of buffers) {
      if (bytes.length > limit)
        throw new RangeError(`a buffer of ${bytes.length} bytes is past this device's limit of ${limit}`);
      const texels = Math.ceil(bytes.length / 4);
      const shift = Math.min(Math.ceil(Math.log2(texels)), Math.floor(Math.log2(side)));
      putWords(block, offset, [0, (offset << 5) | shift, bytes.length, 0]);
      upload(shader.inputs.indexOf(offset), bytes, shift);
    }
    if (shader.argumentVectors)
      gl.uniform4uiv(uniform('weft_arguments'), new Uint32Array(block.buffer, 0, 4 * shader.argumentVectors));
  }

  function makeStores(records, first, count, bytes, width) {
    const cells = new (width === 4 ? Uint32Array : width === 2 ? Uint16Array : Uint8Array)(
      bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / width));
    for (let at = first; at < 4 * count; at += 4) {
      const address = records[at + 1];
      if (address === CUT_SHORT) throw new Error("a thread's loops take too many turns");
      if (address !== NO_STORE) cells[address >>> (width >> 1)] = records[at];
    }
  }

  function draw({ grid, buffers }, { stores, mostThreads }, uniform, attach) {
    const extents = extentsOf(grid);
    let room = Math.min(4 ** TARGET_SHIFT, mostThreads);
    const step = extents.map(extent => {
      const taken = Math.min(extent, room);
      room = Math.floor(room / taken);
      return taken;
    });
    const width = 1 << TARGET_SHIFT;
    const heightOf = box => Math.ceil((box[0] * box[1] * box[2]) / width);
    const outputs = Math.min(MOST_OUTPUTS, Math.ceil(stores.length / 2));
    gl.drawBuffers(Array.from({ length: outputs }, (_, k) => attach(gl.COLOR_ATTACHMENT0 + k, width, heightOf(step))));
    const records = new Uint32Array(4 * width * heightOf(step));
    for (const [origin, box] of boxesOf(extents, step)) {
      const count = box[0] * box[1] * box[2];
      gl.viewport(0, 0, Math.min(width, count), heightOf(box));
      gl.uniform3uiv(uniform('weft_origin'), origin);
      gl.uniform3uiv(uniform('weft_extent'), box);
      stores.forEach((store, index) => {
        const slot = index % (2 * MOST_OUTPUTS);
        if (slot === 0) {
          gl.uniform4ui(uniform('weft_target'), TARGET_SHIFT, 0, index / (2 * MOST_OUTPUTS), ALLOWANCE);
          gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
        }
        if (slot % 2 === 0) {
          gl.readBuffer(gl.COLOR_ATTACHMENT0 + slot / 2);
          gl.readPixels(0, 0, width, heightOf(box), gl.RGBA_INTEGER, gl.UNSIGNED_INT, records);
          check();
        }
        makeStores(records, 2 * (slot % 2), count, buffers.get(store.offset), store.width);
      });
    }
  }

  function run(launch) {
    const shader = launch.program.webgl2;
    const program = prepare(launch.program);
    if (!shader.stores.length) return;
    const uniform = name => gl.getUniformLocation(program, name);
    const [framebuffer, vertices, textures] = [gl.createFramebuffer(), gl.createVertexArray(), []];
    const createTexture = (format, width, height) => {
      textures.push(gl.createTexture());
      gl.bindTexture(gl.TEXTURE_2D, textures.at(-1));
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      return textures.at(-1);
    };
    try {
      resetState();
      gl.useProgram(program);
      gl.bindVertexArray(vertices);
      gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
      bindBuffers(launch, shader, uniform, createTexture);
      gl.activeTexture(gl.TEXTURE0 + shader.inputs.length);
      draw(launch, shader, uniform, (attachment, width, height) => {
        const texture = createTexture(gl.RGBA32UI, width, height);
        gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
        return attachment;
      });
    } catch (error) {
      if (gl.isContextLost()) check();
      throw error;
    } finally {
      textures.forEach(texture => gl.deleteTexture(texture));
      gl.deleteFramebuffer(framebuffer);
      gl.deleteVertexArray(vertices);
    }
  }

  function close() {
    gl.canvas.removeEventListener('webglcontextlost', onLoss);
    if (!wasLost) programs.forEach(program => gl.deleteProgram(program));
    if (!settings.context) gl.getExtension('WEBGL_lose_context')?.loseContext(); // a page may have only a few
  }

  return { mode: 'webgl2', prepare, run, isLost: () => wasLost || gl.isContextLost(), close };
}

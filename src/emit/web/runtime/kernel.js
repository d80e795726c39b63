// ---- What every kernel has: its settings, its device, and calls that take turns ----
// A launch is {program, grid, blockSize, block, buffers}. `block` is a DataView of the arguments. `buffers` maps the
// offset of each buffer in there to its bytes, a Uint8Array in which a device leaves what the kernel wrote.

const BLOCK_SIZE_OFFSET = 12;
const FIRST_BLOCK_OFFSET = 24;

const roundUp = (size, step) => Math.ceil(size / step) * step;

function putWords(block, offset, words) {
  words.forEach((word, i) => block.setUint32(offset + 4 * i, word, true));
}

function startLaunch(program, grid) {
  const block = new DataView(new ArrayBuffer(program.argumentSize));
  putWords(block, 0, extentsOf(grid));
  const blockSize = program.blocks[grid.length - 1];
  putWords(block, BLOCK_SIZE_OFFSET, blockSize);
  return { program, grid, blockSize, block, buffers: new Map() };
}

const extentsOf = grid => [grid[0], grid[1] ?? 1, grid[2] ?? 1];

function readOutput(output, least) {
  const axes = output?.x === undefined ? output : [output.x, output.y, output.z].filter(axis => axis !== undefined);
  const isExtent = axis => Number.isInteger(axis) && axis >= least && axis < 2 ** 32;
  if (!isList(axes) || axes.length < 1 || axes.length > 3 || !Array.from(axes).every(isExtent))
    throw new TypeError(`the output must be [x], [x, y] or [x, y, z], of whole numbers from ${least}`);
  return Array.from(axes);
}

// Says whose fault it is, and keeps the class of the error.
function about(subject, action) {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
    throw new error.constructor(`${subject}: ${error.message}`);
  }
}

async function openDevice(settings, program, dimensions) {
  const openers = { webgpu: openWebGpu, webgl2: openWebGl };
  const implied = settings.device ? 'webgpu' : settings.context ? 'webgl2' : null;
  const chosen = settings.mode && settings.mode !== 'gpu' ? settings.mode : implied;
  const reasons = [];
  for (const mode of chosen ? [chosen] : Object.keys(openers)) {
    let device;
    try {
      if (program[mode].refusal) throw new Error(program[mode].refusal);
      device = await openers[mode](settings);
      await device.prepare(program, dimensions);
      return device;
    } catch (error) {
      device?.close();
      reasons.push(`on ${mode}, ${error.message}`);
    }
  }
  throw new Error(`it cannot run: ${reasons.join('; ')}`);
}

// `front.begin(args, output)` checks a call at once, and gives a function that finishes it when its turn comes.
function makeKernel(front, settings) {
  const { title, program, names, leastExtent } = front;
  const known = ['mode', 'output', 'device', 'context', ...front.settings];
  for (const name of Object.keys(settings))
    if (!known.includes(name)) throw new TypeError(`${title} has no setting '${name}', only ${known.join(', ')}`);
  if (![undefined, 'gpu', 'webgpu', 'webgl2'].includes(settings.mode))
    throw new TypeError(`${title}: the mode must be 'gpu', 'webgpu' or 'webgl2'`);

  let device = null;
  let lastTurn = Promise.resolve();
  let isDestroyed = false;
  const checkAlive = () => {
    if (isDestroyed) throw new Error(`${title} was destroyed`);
  };
  const inTurn = action => {
    const turn = lastTurn.then(action);
    lastTurn = turn.catch(() => {});
    return turn;
  };

  // Nothing stays on a device between calls, so a new one can replace one that was lost.
  async function onDevice(action) {
    try {
      if (device?.isLost()) {
        device.close();
        device = null;
      }
      device ??= await openDevice(settings, program, kernel.output?.length ?? 1);
      kernel.mode = device.mode;
      return await action(device);
    } catch (error) {
      throw new Error(`${title}: ${error.message}`, { cause: error });
    }
  }

  async function kernel(...args) {
    checkAlive();
    if (!kernel.output) throw new TypeError(`${title} has no output: give the setting, or call setOutput()`);
    const count = names.length;
    if (args.length !== count)
      throw new TypeError(`${title} takes ${count} argument${count === 1 ? '' : 's'}, not ${args.length}`);
    const finish = front.begin(args, about(title, () => readOutput(kernel.output, leastExtent)));
    return inTurn(() => finish(launch => onDevice(opened => opened.run(launch))));
  }

  kernel.argumentNames = names;
  kernel.mode = null;
  kernel.output = null;
  kernel.exec = kernel;
  kernel.setOutput = output => {
    kernel.output = about(title, () => readOutput(output, leastExtent));
    return kernel;
  };
  kernel.build = async () => {
    checkAlive();
    return inTurn(() => onDevice(() => kernel));
  };
  kernel.destroy = () => {
    isDestroyed = true;
    return inTurn(() => {
      device?.close();
      device = null;
    });
  };
  const output = settings.output ?? front.output;
  return output ? kernel.setOutput(output) : kernel;
}

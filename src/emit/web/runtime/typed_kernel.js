// ---- A kernel of the C dialect, whose buffers and images are changed in place ----

const STORAGES = { Uint8Array: 3, Uint8ClampedArray: 3, Int32Array: 9, Uint32Array: 9, Float32Array: 15 };
const IMAGE_SHAPE_OFFSET = 16;

function putValue(block, offset, layout, value) {
  if (typeof layout === 'string') return putScalar(block, offset, layout, value);
  if (layout.members) {
    if (typeof value !== 'object' || !value) refuse('an object', value);
    for (const { name, offset: at, layout: member } of layout.members)
      about(`member '${name}'`, () => putValue(block, offset + at, member, value[name]));
    return;
  }
  if (!isList(value) || value.length !== layout.count) refuse(`an array of ${layout.count}`, value);
  for (let i = 0; i < layout.count; i++) putValue(block, offset + i * layout.stride, layout.element, value[i]);
}

// This and the next give {memory, read(), write(bytes)}. The kernel works on a copy, so a failure changes nothing.
function viewOf(data, size) {
  const memory = bytesOf(data);
  const write = bytes => memory.set(bytes.subarray(0, memory.length));
  return { memory, read: () => padded(memory.slice(), size), write };
}

function readBuffer({ scalar, stride }, value) {
  const checkSize = size => {
    if (!size || size % stride) throw new RangeError(`its ${size} bytes are not 1 or more elements of ${stride} bytes`);
  };
  if (Array.isArray(value) && scalar) {
    const type = arrayClass(scalar);
    checkSize(value.length * type.BYTES_PER_ELEMENT);
    const read = () => {
      const numbers = new type(value.length);
      copyNumbers(value, numbers, 0, scalar);
      return bytesOf(numbers);
    };
    return { memory: value, read, write: bytes => new type(bytes.buffer).forEach((number, i) => (value[i] = number)) };
  }
  const kind = classOf(value).replace('Clamped', '');
  const suits = !scalar || kind === `${SCALARS[scalar]}Array` || (scalar === 'half' && kind === 'Uint16Array');
  if (!/ArrayBuffer$|^DataView$/.test(kind) && !(ArrayBuffer.isView(value) && suits))
    throw new TypeError(`its class must be ${scalar ? `${SCALARS[scalar]}Array` : 'a typed array'}, not ${kind}`);
  checkSize(value.byteLength);
  return viewOf(value, 0);
}

function readImage(block, { offset, dimensions, texel }, value) {
  const { width, height, depth = 1, data } = pixelsOf(value);
  const extents = [width, height, dimensions === 3 ? depth : 1];
  const storage = STORAGES[classOf(data)];
  if (storage !== STORAGES.Uint8Array && classOf(data) !== `${SCALARS[texel]}Array`)
    throw new TypeError(`its data must be bytes or a ${SCALARS[texel]}Array`);
  if (!extents.every(extent => Number.isInteger(extent) && extent > 0) || data.length !== 4 * product(extents))
    throw new RangeError(`its ${data.length} numbers are not ${extents.join(' x ')} texels of four channels`);
  putWords(block, offset + IMAGE_SHAPE_OFFSET, [...extents, storage, width, width * height]);
  return { ...viewOf(data, roundUp(data.byteLength, 16)), isCopy: data !== value.data };
}

function overlap(a, b) {
  if (Array.isArray(a) || Array.isArray(b)) return a === b;
  return a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.length && b.byteOffset < a.byteOffset + a.length;
}

export default function createKernel(settings = {}) {
  const { name, output, parameters, program } = description;
  const title = `kernel '${name}'`;
  const stores = program.webgpu.buffers?.filter(buffer => buffer.isWritten) ?? program.webgl2.stores;
  const isWritten = ({ offset }) => stores.some(store => store.offset === offset);

  function begin(args, grid) {
    const launch = startLaunch(program, grid);
    const resources = [];
    parameters.forEach((parameter, i) => {
      const subject = `argument '${parameter.name}' of ${title}`;
      about(subject, () => {
        if (parameter.layout) return putValue(launch.block, parameter.offset, parameter.layout, args[i]);
        const view = parameter.texel ? readImage(launch.block, parameter, args[i]) : readBuffer(parameter, args[i]);
        if (view.isCopy && isWritten(parameter)) refuse('an ImageData, since the kernel writes it', args[i]);
        for (const other of resources)
          if ((isWritten(parameter) || isWritten(other)) && overlap(view.memory, other.memory))
            throw new TypeError(`it overlaps '${other.name}', and the kernel writes one of them`);
        resources.push({ ...parameter, ...view, subject });
      });
    });
    // Read only now, to see what the calls before this one wrote.
    return async run => {
      if (!product(grid)) return;
      for (const { offset, subject, read } of resources) launch.buffers.set(offset, about(subject, read));
      await run(launch);
      for (const { offset, write } of resources.filter(isWritten)) write(launch.buffers.get(offset));
    };
  }

  const names = parameters.map(parameter => parameter.name);
  return makeKernel({ title, program, output, names, leastExtent: 0, settings: [], begin }, settings);
}

// ---- Numbers, arrays and pictures ----

// By the names of the kernel language, with the names that typed arrays and DataView give them.
const SCALARS = {
  bool: 'Uint8', byte: 'Int8', ubyte: 'Uint8', short: 'Int16', ushort: 'Uint16', int: 'Int32', uint: 'Uint32',
  long: 'BigInt64', ulong: 'BigUint64', half: 'Float16', float: 'Float32', double: 'Float64',
};

const isFloat = scalar => SCALARS[scalar].startsWith('Float');
const isList = value => Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
const classOf = value => Object.prototype.toString.call(value).slice(8, -1);
const product = numbers => numbers.reduce((a, b) => a * b, 1);

function nameOf(value) {
  if (isList(value)) return `an array of ${value.length}`;
  if (value === null || value === undefined || typeof value === 'number') return String(value);
  return typeof value === 'object' ? `an object (${classOf(value)})` : `a ${typeof value}`;
}

function refuse(wanted, value) {
  throw new TypeError(`it must be ${wanted}, but is ${nameOf(value)}`);
}

function arrayClass(scalar) {
  const type = globalThis[`${SCALARS[scalar]}Array`];
  if (!type) throw new TypeError(`this browser has no ${SCALARS[scalar]}Array`);
  return type;
}

function bytesOf(data) {
  if (!ArrayBuffer.isView(data)) return new Uint8Array(data);
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

function padded(bytes, size) {
  if (bytes.length >= size) return bytes;
  const longer = new Uint8Array(size);
  longer.set(bytes);
  return longer;
}

// Floats round. An integer that does not fit is an error.
function copyNumbers(from, to, start, scalar) {
  const isAlike = classOf(from) === classOf(to) || (isFloat(scalar) && ArrayBuffer.isView(from));
  if (isAlike) return to.set(from, start);
  const isBig = SCALARS[scalar].startsWith('Big');
  const mayRound = isFloat(scalar);
  for (let i = 0; i < from.length; i++) {
    const value = from[i];
    if (typeof value !== 'number' && typeof value !== 'boolean' && typeof value !== 'bigint')
      throw new TypeError(`it has ${nameOf(value)} where a number should be`);
    const number = !isBig ? Number(value) : Number.isInteger(Number(value)) ? BigInt(value) : 0n;
    to[start + i] = number;
    // Loosely, since a bigint may meet a number.
    if (!mayRound && (to[start + i] != value || (scalar === 'bool' && number > 1)))
      throw new RangeError(`${value} does not fit the type ${scalar}`);
  }
}

function putScalar(block, offset, scalar, value) {
  const cell = new (arrayClass(scalar))(1);
  copyNumbers([value], cell, 0, scalar);
  bytesOf(block).set(bytesOf(cell), offset);
}

let pictureReader;

// A 2D canvas holds colours times their alpha, and so loses them. WebGL need not. But it gives a bitmap as it is stored,
// and may scale an SVG otherwise, so its pixels count only if they round to the canvas's.
function restoreColours(picture, { width, height, data }) {
  if (!pictureReader || pictureReader.isContextLost()) pictureReader = makeCanvas(1, 1).getContext('webgl2');
  const gl = pictureReader;
  if (!gl) return;
  const [texture, framebuffer, read] = [gl.createTexture(), gl.createFramebuffer(), new Uint8Array(data.length)];
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, read);
  gl.deleteFramebuffer(framebuffer);
  gl.deleteTexture(texture);
  const agrees = (byte, i) => (i % 4 === 3 ? byte === data[i] : Math.abs(byte - data[i]) * data[i | 3] <= 255);
  if (read.every(agrees)) data.set(read);
}

// {width, height, data}, with RGBA bytes and the top row first.
function pixelsOf(picture) {
  if (isList(picture?.data)) return picture;
  if (!/Element$|^ImageBitmap$|^OffscreenCanvas$|^VideoFrame$/.test(classOf(picture))) refuse('an image', picture);
  const sizeOf = side => picture[`natural${side}`] ?? picture[`video${side}`] ?? picture[`display${side}`];
  const [width, height] = [sizeOf('Width') ?? picture.width, sizeOf('Height') ?? picture.height];
  if (!width || !height) throw new TypeError('the image has no pixels: has it loaded?');
  const context = makeCanvas(width, height).getContext('2d', { willReadFrequently: true });
  context.drawImage(picture, 0, 0, width, height);
  const pixels = context.getImageData(0, 0, width, height);
  let alpha = 3;
  while (pixels.data[alpha] === 255) alpha += 4;
  if (alpha < pixels.data.length) restoreColours(picture, pixels);
  return pixels;
}

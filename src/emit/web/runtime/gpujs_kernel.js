// ---- A gpu.js kernel ----
// It has several variants, each for a range of sizes and numbers. An `unknown` is one of those that a call brings.

/** A flat array with a size of [x, y] or [x, y, z], as gpu.js's input(). */
export function input(value, size) {
  return { value, size };
}

function flipped(pixels, width, height) {
  const rows = new Uint8ClampedArray(pixels.length);
  for (let row = 0; row < pixels.length / (4 * width); row++) {
    const other = row - (row % height) + height - 1 - (row % height);
    rows.set(pixels.subarray(4 * width * row, 4 * width * (row + 1)), 4 * width * other);
  }
  return rows;
}

// ---- Arguments and constants. Each becomes {number}, {vector} or {size, bytes}. ----

function readPictures({ dimensions }, value) {
  if (dimensions === 3 && !(Array.isArray(value) && value.length)) refuse('an array of images', value);
  const pictures = (dimensions === 3 ? value : [value]).map(pixelsOf);
  const { width, height } = pictures[0];
  const pixels = new Uint8Array(4 * width * height * pictures.length);
  pictures.forEach(({ data, width: ownWidth }, z) => {
    if (ownWidth !== width || data.length !== 4 * width * height)
      throw new RangeError(`image ${z} does not have ${width} x ${height} RGBA pixels`);
    copyNumbers(classOf(data) === 'Uint8ClampedArray' ? bytesOf(data) : data, pixels, z * data.length, 'ubyte');
  });
  return { size: [width, height, pictures.length], bytes: bytesOf(flipped(pixels, width, height)) };
}

function checkCount(count) {
  if (count >= 2 ** 31) throw new RangeError('an array must have fewer than 2^31 numbers');
}

function allocate(count, scalar) {
  checkCount(count);
  return new (arrayClass(scalar))(count);
}

function readFlat({ dimensions, components, element }, { value, size: given }) {
  const size = readOutput(given, 0);
  while (size.length < dimensions) size.push(1);
  if (size.slice(dimensions).some(extent => extent !== 1))
    throw new TypeError(`its size has ${size.length} dimensions, but the kernel was exported for ${dimensions}`);
  const count = product(size) * (components || 1);
  if (value.length !== count) throw new RangeError(`its size needs ${count} numbers, but it has ${value.length}`);
  const numbers = allocate(count, element);
  copyNumbers(value, numbers, 0, element);
  return { size, bytes: bytesOf(numbers) };
}

function readNested({ dimensions, components, element }, value) {
  const shape = [];
  for (let item = value; shape.length < dimensions; item = item.length ? item[0] : []) {
    if (!isList(item)) refuse(`an array of ${dimensions} dimension${dimensions > 1 ? 's' : ''}`, value);
    shape.push(item.length);
  }
  const size = [...shape].reverse();
  if (components) shape.push(components);
  const numbers = allocate(product(shape), element);
  let count = 0;
  (function visit(item, depth) {
    if (!isList(item) || item.length !== shape[depth])
      throw new TypeError(`it has ${nameOf(item)} where an array of ${shape[depth]} should be`);
    if (depth + 1 < shape.length) for (const inner of item) visit(inner, depth + 1);
    else copyNumbers(item, numbers, item.length * count++, element);
  })(value, 0);
  return { size, bytes: bytesOf(numbers) };
}

function readInput(form, value) {
  if (form.kind === 'number' || form.kind === 'boolean') {
    if (typeof value !== 'number' && typeof value !== 'boolean') refuse(`a ${form.kind}`, value);
    if (form.kind === 'boolean' && Number(value) !== Number(!!value))
      throw new RangeError(`it is ${value}, but was exported as a boolean: export it with a number`);
    return { number: Number(value) };
  }
  if (form.kind === 'vector') {
    if (!isList(value) || value.length !== form.components) refuse(`an array of ${form.components}`, value);
    const vector = new Float32Array(form.components);
    copyNumbers(value, vector, 0, 'float');
    return { vector };
  }
  if (form.kind === 'image') return readPictures(form, value);
  if (isList(value?.value) && value.size) return readFlat(form, value);
  return readNested(form, typeof value?.toArray === 'function' ? value.toArray() : value);
}

function readSaved(form, { base64, element }) {
  const bytes = Uint8Array.from(atob(base64), character => character.charCodeAt(0));
  return { size: form.size, bytes: element === 'pixel' ? bytesOf(flipped(bytes, ...form.size)) : bytes };
}

function readConstants(title, given) {
  const forms = description.inputs.slice(description.argumentCount);
  for (const name of Object.keys(given))
    if (!forms.some(form => form.name === name)) throw new TypeError(`${title} has no constant '${name}'`);
  return forms.map(form => about(`constant '${form.name}' of ${title}`, () => {
    const isGiven = Object.hasOwn(given, form.name);
    if (form.size) return isGiven ? readInput(form, given[form.name]) : readSaved(form, saved.constants[form.name]);
    const read = isGiven ? readInput(form, given[form.name]) : null;
    if (read && !(read.vector ?? [read.number]).every((number, i) => Object.is(number, Number(form.values[i]))))
      throw new TypeError('it is compiled in, so another value needs another export');
    return null;
  }));
}

// ---- Variants ----

function valueOf({ kind, input: index, axis }, inputs, grid) {
  if (kind === 'output') return grid[axis] ?? 1;
  return kind === 'extent' ? inputs[index].size[axis] : inputs[index].vector?.[axis] ?? inputs[index].number;
}

// 0 if the variant is made for the value, 1 if it takes a whole number as a float, and Infinity if it cannot.
function misfit(unknown, value, mayRound) {
  if (unknown.kind === 'component') return 0;
  if (Object.is(unknown.high, -0)) return Object.is(value, -0) ? 0 : Infinity;
  const isWhole = Number.isInteger(value) && Math.abs(value) <= 2 ** 53 && !Object.is(value, -0);
  if (unknown.whole) return isWhole && value >= unknown.low && value <= unknown.high ? 0 : Infinity;
  if (!isWhole || (unknown.either && Math.abs(value) <= 2 ** 24)) return 0;
  return mayRound || Math.fround(value) === value ? 1 : Infinity;
}

function chooseVariant(title, inputs, grid) {
  const misfits = description.variants.map(({ unknowns }) => unknowns.map(unknown =>
    misfit(unknown, valueOf(unknown, inputs, grid), description.inputs[unknown.input]?.isFraction)));
  const costs = misfits.map(list => list.reduce((a, b) => a + b, 0));
  if (Math.min(...costs) < Infinity) return description.variants[costs.indexOf(Math.min(...costs))];

  const counts = misfits.map(list => list.filter(cost => cost === Infinity).length);
  const nearest = counts.indexOf(Math.min(...counts));
  const unknown = description.variants[nearest].unknowns[misfits[nearest].indexOf(Infinity)];
  const role = unknown.input < description.argumentCount ? 'argument' : 'constant';
  const subject = unknown.kind === 'output' ? 'the output' : `${role} '${description.inputs[unknown.input].name}'`;
  const value = valueOf(unknown, inputs, grid);
  const fault = unknown.kind === 'number' ? `is ${value}` : `has ${value} along ${'xyz'[unknown.axis]}`;
  throw new RangeError(`${subject} of ${title} ${fault}, for which there is no code: export it with such a value`);
}

// ---- Calls ----

function nested(numbers, shape) {
  if (shape.length === 1) return numbers;
  const [count, ...rest] = shape;
  const size = product(rest);
  return Array.from({ length: count }, (_, i) => nested(numbers.subarray(i * size, (i + 1) * size), rest));
}

function seedsFrom(seed) {
  if (typeof seed !== 'number') refuse('a number', seed);
  const [low, high] = new Uint32Array(Float64Array.of(seed).buffer);
  let state = low ^ Math.imul(high, 0x2c1b3c6d);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    return (bits ^ (bits >>> 13)) >>> 0;
  };
}

export default function createKernel(settings = {}) {
  const { name, output, graphical, keys, argumentCount, inputs: forms, variants } = description;
  const title = name ? `kernel '${name}'` : 'the kernel';
  const constants = readConstants(title, settings.constants ?? {});
  const firstSeed = settings.randomSeed ?? Number(description.randomSeed ?? Math.random());
  let nextSeed = about(`the random seed of ${title}`, () => seedsFrom(firstSeed));
  const canvas = graphical ? settings.canvas ?? makeCanvas(...output) : null;
  const painter = canvas?.getContext?.('2d');
  if (canvas && !painter) throw new TypeError(`${title} needs a canvas that can have a '2d' context`);
  let picture = null;

  function paint(bytes, [width, height]) {
    picture = new ImageData(flipped(bytes, width, height), width, height);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    painter.putImageData(picture, 0, 0);
  }

  function begin(args, grid) {
    if (graphical && grid.length !== 2) throw new TypeError(`${title} is graphical, so its output must be [x, y]`);
    const read = (value, i) => about(`argument '${forms[i].name}' of ${title}`, () => readInput(forms[i], value));
    const inputs = [...args.map(read), ...constants];
    about(`the result of ${title}`, () => checkCount(product(grid)));
    const variant = chooseVariant(title, inputs, grid);
    const launch = startLaunch(variant.program, grid);
    const results = [];
    for (const { kind, index, offset, scalar, components } of variant.parameters) {
      if (kind === 'result') {
        const numbers = about(`the result of ${title}`, () => allocate(product(grid) * components, 'float'));
        results[index] = { numbers, shape: [...grid].reverse().concat(components > 1 ? [components] : []) };
        launch.buffers.set(offset, bytesOf(numbers));
      } else if (kind === 'buffer') {
        launch.buffers.set(offset, padded(inputs[index].bytes, 16));
      } else {
        const value = kind === 'seed' ? nextSeed() : valueOf(variant.unknowns[index], inputs, grid);
        putScalar(launch.block, offset, scalar, value);
      }
    }
    return async run => {
      await run(launch);
      if (graphical) paint(bytesOf(results[0].numbers), grid);
      const unpack = ({ numbers, shape }) => nested(numbers, shape);
      const [result, parts] = [graphical ? undefined : unpack(results[0]), results.slice(1).map(unpack)];
      return keys.length ? Object.fromEntries([['result', result], ...keys.map((key, i) => [key, parts[i]])]) : result;
    };
  }

  const names = forms.slice(0, argumentCount).map(form => form.name);
  const own = ['constants', 'randomSeed', ...(graphical ? ['canvas'] : [])];
  const { program } = variants[0];
  const kernel = makeKernel({ title, program, output, names, leastExtent: 1, settings: own, begin }, settings);
  kernel.canvas = canvas;
  kernel.getPixels = flip => {
    if (!picture) throw new Error(`${title} has no pixels: it ${graphical ? 'has not run yet' : 'is not graphical'}`);
    return flip ? flipped(picture.data, picture.width, picture.height) : picture.data.slice();
  };
  kernel.setRandomSeed = seed => {
    nextSeed = about(`the random seed of ${title}`, () => seedsFrom(seed));
    return kernel;
  };
  return kernel;
}

// Prints kernels with the results that Node gives for them, for oracle.c to compare.
// Usage: node oracle.js RANDOM_KERNELS [FIRST_SEED]
'use strict';
const written = require('./cases.js');
const generate = require('./generator.js');

const ELEMENTS = { Int8Array: 2, Uint8Array: 3, Int16Array: 4, Uint16Array: 5, Int32Array: 6, Uint32Array: 7 };
const FLOAT = 11;

const number = value => (Object.is(value, -0) ? '-0' : String(value));
const text = string => `${Buffer.byteLength(string)} ${string}\n`;
const isArray = value => typeof value === 'object';

function input([name, value]) {
  if (!isArray(value)) return `${text(name)} ${typeof value === 'boolean' ? 1 : 0} ${number(+value)}`;
  const sizes = [value.length];
  let rows = [value];
  while (isArray(rows[0][0])) {
    rows = rows.flat();
    sizes.unshift(rows[0].length);
  }
  const numbers = rows.flatMap(row => Array.from(row, number));
  return [text(name), 3, ELEMENTS[rows[0].constructor.name] || FLOAT, sizes.length, ...sizes, numbers.length, ...numbers].join(' ');
}

// `reference` is what Node runs, where the rules for loops, rounding or reading out of range make that differ.
function describe({ name, source, reference = source, output = [8], args = [], constants = {}, cap = 0, tolerance = 0 }) {
  const kernel = typeof reference === 'function' ? reference : (0, eval)(`(${reference}\n)`);
  const [width, height = 1, depth = 1] = output;
  const cells = [];
  // Outside strict mode, a helper's `this` is the global object.
  Object.assign(globalThis, { output: { x: width, y: height, z: depth }, constants });
  for (let z = 0; z < depth; z++)
    for (let y = 0; y < height; y++)
      for (let x = 0; x < width; x++)
        cells.push(kernel.apply(Object.assign(globalThis, { thread: { x, y, z } }), args));
  const components = cells.find(isArray)?.length ?? 1;
  const expected = cells.flatMap(cell => (cell === undefined ? Array(components).fill(0) : isArray(cell) ? Array.from(cell) : cell));
  const inputs = list => [list.length, ...list.map(input)].join(' ');
  return [
    text(name), text(String(source)), width, height, depth, cap, tolerance,
    inputs(args.map(value => ['', value])), inputs(Object.entries(constants)),
    text([expected.length, ...expected.map(value => number(Math.fround(value ?? 0)))].join(' ')),
  ].join(' ');
}

const [count, first = 1] = process.argv.slice(2).map(Number);
for (const kernel of written) process.stdout.write(describe(kernel));
for (let seed = first; seed < first + count; seed++) process.stdout.write(describe(generate(seed)));

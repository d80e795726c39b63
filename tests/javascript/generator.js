// Makes a random kernel from a seed, together with the JavaScript that says what it must give, bit for bit.
//
// The two texts are written as one: «...» is only in the reference and ‹...› only in the kernel. Whole arithmetic is the
// same in both. The reference adds only the documented rules: rounding, reads out of range and the loop cap.
//
// Types: whole (booleans and undefined too), fraction, data (whole, or read from an array of floats), any, and arrays.
'use strict';

const PRELUDE = `
const f = Math.fround, kept = x => (Math.abs(x) > 2 ** 24 ? x : f(x)), cube = x => x * x * x, square = x => x * x;
const inside = (a, i) => Math.trunc(i) >= 0 && Math.trunc(i) < a.length;
const get = (a, i) => (inside(a, i) ? a[Math.trunc(i)] : 0), row = (a, i) => get(a, i) || [];
const set = (a, i, x) => (inside(a, i) && (a[Math.trunc(i)] = x), x);`;

const EDGES = [255, 256, 4097, 46341, 65535, 65536, 16777215, 16777216, 16777217, 1103515245, 0x7fffffff, 0x80000000,
  0xedb88320, 0xffffffff, 0x100000000, 1e12 + 1, 2 ** 53];
const ARRAYS = { short: ['whole', 3], long: ['whole', 6], mixed: ['any', 2] };

class Generator {
  constructor(seed) {
    this.state = Math.imul(seed, 0x9e3779b1) | 1;
    this.names = 0;
    this.calls = 0;
    this.scope = []; // { name, type, fixed } and { name, parameters, result }
    this.jumps = []; // { label, isLoop, isSwitch }
    this.result = null; // the type that `return` gives here, or 'kernel'
    this.cap = this.chance(0.2) ? 2 + this.below(4) : 0;
    // Tame kernels let the ranges prove the most, and wild ones have huge numbers and side effects everywhere.
    this.wildness = this.pick([0.02, 0.1, 0.3]);
  }

  random() {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (Math.imul(this.state, 0x2545f491) >>> 0) / 2 ** 32;
  }
  below(n) { return Math.floor(this.random() * n); }
  chance(p) { return this.random() < p; }
  pick(list) { return list[this.below(list.length)]; }
  list(count, make) { return Array.from({ length: count }, make); }
  fresh() { return this.pick(['v', '$', '_', 'größe', 'float']) + this.names++; }

  // Runs one of the rules, or another if that does not apply here.
  oneOf(...rules) {
    for (;;) {
      const text = this.pick(rules)();
      if (text) return text;
    }
  }

  variable(types, writable) {
    const found = this.scope.filter(v => types.includes(v.type) && !(writable && v.fixed));
    return found.length ? found[Math.max(this.below(found.length), this.below(found.length))].name : '';
  }

  // ---- Expressions ----

  literal() {
    const value = this.chance(this.wildness) ? this.pick(EDGES) : this.below(9);
    const text = this.chance(0.2) ? `0x${value.toString(16)}` : String(value);
    return this.chance(0.2) ? `(-${text})` : text;
  }

  leaf() {
    if (this.chance(this.wildness / 8)) return this.pick(['true', 'false', 'undefined', 'NaN', 'Infinity', '(void 0)', '(!0)']);
    const named = () => this.variable(['whole']);
    return this.oneOf(named, named, named, () => this.literal(), () => this.literal(), () => 'this.thread.x',
      () => this.pick(['this.thread.y', 'this.output.x', 'this.output.y', 'this.constants.size', 'this.constants.table.length']));
  }

  index(depth) {
    return this.oneOf(() => this.whole(depth), () => this.whole(depth), () => `${this.whole(depth)} & 3`, () => this.any(depth),
      () => `${this.whole(depth)} / ${this.whole(0)}`, () => this.kept(depth));
  }

  read(array, depth) { return array && `«get(»${array}‹[›«, »${this.index(depth)}‹]›«)»`; }

  effect(type, depth) {
    const name = this.chance(this.wildness * 2) && this.variable([type], true);
    if (!name || type !== 'whole') return name && `(${name} = ${this[type](depth)})`;
    return `(${this.update(name, depth)})`;
  }

  update(name, depth) {
    return this.oneOf(() => this.pick([`${name}++`, `${name}--`, `++${name}`, `--${name}`]),
      () => `${name} ${this.pick(['+', '+', '-', ''])}= ${this.whole(depth)}`,
      () => `${name} ${this.pick(['', '*', '%', '&', '|', '^', '<<', '>>', '>>>', '||', '&&'])}= ${this.whole(depth)}`);
  }

  call(type, depth) {
    const callee = this.calls < 12 && this.pick(this.scope.filter(v => v.result === type));
    if (!callee) return '';
    this.calls++;
    return `${callee.name}(${callee.parameters.map(parameter => this.value(parameter, depth)).join(', ')})`;
  }

  condition(depth) {
    const compare = () => this.pick(['<', '<=', '>', '>=', '==', '!=', '===', '!==']);
    const bound = () => `(${this.leaf()} ${compare()} ${this.whole(Math.min(depth, 1))})`;
    if (depth <= 0) return bound();
    return this.oneOf(bound, bound, () => `(${this.any(depth - 1)} ${compare()} ${this.any(depth - 1)})`, () => `(!${this.any(depth - 1)})`,
      () => `(${this.whole(depth - 1)} ${compare()} ${this.leaf()})`,
      () => `(${this.ratio(depth - 1)} ${compare()} ${this.whole(depth - 1)})`,
      () => `(${this.condition(depth - 1)} ${this.pick(['&&', '||'])} ${this.condition(depth - 1)})`);
  }

  ratio(depth) {
    if (this.chance(0.6)) return `«kept»(${this.whole(depth)} / ${this.pick([2, 3, 6, 256])})`;
    return `«kept»(${this.ratio(depth)} ${this.pick(['+', '-'])} ${this.chance(0.5) ? this.whole(depth) : this.ratio(depth - 1)})`;
  }

  choice(make, depth) { return `(${this.chance(0.8) ? this.condition(depth) : this.any(depth)} ? ${make()} : ${make()})`; }

  whole(depth) {
    if (depth <= 0) return this.leaf();
    const whole = () => this.whole(depth - 1 - this.below(2));
    const bits = () => this.oneOf(whole, whole, () => this.any(depth - 1), () => this.kept(depth - 1), () => `(${whole()} / ${whole()})`);
    const sum = () => `(${whole()} ${this.pick(['+', '-', '*'])} ${whole()})`;
    const rounding = () => `Math.${this.pick(['floor', 'ceil', 'round', 'trunc'])}`;
    return this.oneOf(sum, sum, sum, sum, whole,
      () => `(${whole()} % ${this.chance(0.6) ? this.pick([2, 3, 7, 16, 65521, 2 ** 31, 2 ** 32]) : whole()})`,
      () => `(${bits()} ${this.pick(['&', '|', '^', '<<', '>>', '>>>'])} ${this.chance(0.5) ? this.literal() : bits()})`,
      () => `(${this.pick(['-', '+', '~'])} ${whole()})`,
      () => this.oneOf(() => `Math.imul(${bits()}, ${bits()})`, () => `Math.clz32(${bits()})`, () => `Math.sign(${this.any(depth - 1)})`),
      () => this.oneOf(() => `Math.abs(${whole()})`, () => `«square»(${whole()}‹ ** 2›)`, () => `«cube»(${whole()}‹ ** 3›)`),
      () => `Math.${this.pick(['min', 'max'])}(${this.list(2 + this.below(2), whole).join(', ')})`,
      () => `${rounding()}(${whole()} / ${this.chance(0.5) ? 1 + this.below(9) : whole()})`,
      () => `${rounding()}(${this.pick(['', '-', 'Math.abs'])}((${whole()} | 0) / (${whole()} % 1000)) ${this.pick(['/', '%'])} (${whole()} % 1000))`,
      () => `${rounding()}((${whole()} | 0) ${this.pick(['+', '-'])} (${whole()} | 0) / ${1 + this.below(9)})`,
      () => `${rounding()}(${this.any(depth - 1)})`,
      () => this.choice(whole, depth - 1),
      () => this.oneOf(() => this.condition(depth - 1), () => `(${whole()} ${this.pick(['&&', '||', '??', ','])} ${whole()})`),
      () => this.read(this.variable(['short', 'long', 'integers', 'line']), depth - 1),
      () => this.effect('whole', depth - 1),
      () => this.call('whole', depth - 1));
  }

  load(depth) { return this.read(this.variable(['floats', 'row']) || 'this.constants.table', depth); }

  data(depth) {
    return this.oneOf(() => this.variable(['data']), () => this.whole(depth), () => depth > 0 && this.load(depth - 1),
      () => depth > 0 && this.choice(() => this.data(depth - 1), depth - 1));
  }

  // Arithmetic on data that goes straight into an index or a bitwise operator.
  kept(depth) {
    const operand = () => (depth > 0 && this.chance(0.4) ? `«kept»(${this.data(depth - 1)} ${this.pick(['+', '*', '/'])} ${this.data(depth - 1)})` : this.data(depth));
    return `«kept»(${operand()} ${this.pick(['+', '-', '*', '%'])} ${operand()})`;
  }

  fraction(depth) {
    if (depth <= 0) return this.oneOf(() => this.variable(['fraction']), () => `«f»(${this.pick([0.5, 0.1, -2.75, 1.5, 1e-3, 1000.25, 1e30, 'Math.PI'])})`);
    const fraction = () => this.fraction(depth - 1 - this.below(2));
    const operands = () => (this.chance(0.5) ? [fraction(), this.any(depth - 1)] : [this.any(depth - 1), fraction()]);
    const sum = () => `«f»(${operands().join(` ${this.pick(['+', '-', '+', '-', '/', '%'])} `)})`;
    return this.oneOf(sum, sum, fraction,
      () => `«f»(${operands().map(operand => `«f»(${operand})`).join(' * ')})`,
      () => `«f»(«f»(${this.whole(depth - 1)} / ${this.whole(depth - 1)}) * ${fraction()})`,
      () => `«f»(«f»(${this.load(depth - 1)} ${this.pick(['+', '-', '/'])} ${this.data(depth - 1)}) - ${fraction()})`,
      () => `«f»(Math.sqrt(«f»(Math.abs(${this.any(depth - 1)}))))`,
      () => this.choice(fraction, depth - 1),
      () => this.effect('fraction', depth - 1),
      () => this.call('fraction', depth - 1));
  }

  any(depth) {
    const any = () => this.any(depth - 1);
    return this.oneOf(() => this.variable(['any']), () => this.whole(depth), () => this.fraction(depth), () => this.data(depth),
      () => depth > 0 && this.oneOf(() => this.choice(any, depth - 1), () => `(${any()} ${this.pick(['&&', '||'])} ${any()})`,
        () => `Math.${this.pick(['min', 'max'])}(${any()}, ${any()})`, () => `(- ${any()})`,
        () => this.read(this.variable(['mixed']), depth - 1), () => this.effect('any', depth - 1), () => this.call('any', depth - 1)));
  }

  array(type, depth) {
    const [element, length] = ARRAYS[type];
    const named = () => this.variable([type]);
    return this.oneOf(named, named, () => `[${this.list(length, () => this.value(element, depth - 1)).join(', ')}]`,
      () => depth > 0 && this.choice(() => this.array(type, depth - 1), 0), () => depth > 0 && this.call(type, depth - 1));
  }

  rowOf(type, depth) {
    const source = type === 'row' ? this.variable(['grid']) || 'this.constants.grid' : this.variable(['matrix']);
    return this.oneOf(() => this.variable([type]), () => `«row(»${source}‹[›«, »${this.index(depth)}‹]›«)»`);
  }

  value(type, depth) {
    if (type === 'matrix') return `[${this.list(2, () => `[${this.whole(1)}, ${this.whole(1)}]`).join(', ')}]`;
    return type in ARRAYS ? this.array(type, depth) : type === 'row' || type === 'line' ? this.rowOf(type, depth) : this[type](depth);
  }

  // ---- Statements ----

  type() { return this.pick(['whole', 'whole', 'whole', 'whole', 'fraction', 'data', 'any', 'short', 'short', 'long', 'mixed', 'row']); }

  declare(type = this.type(), name = this.fresh()) {
    const fixed = this.chance(0.25), value = !fixed && type === 'whole' && this.chance(0.05) ? '' : ` = ${this.value(type, this.below(3))}`;
    this.scope.push({ name, type, fixed });
    return `${fixed ? 'const' : this.chance(0.7) ? 'let' : 'var'} ${name}${value};`;
  }

  shadow() {
    const hidden = this.pick(this.scope.filter(v => v.type === 'whole' && v.name !== 'sum'));
    if (!hidden) return '';
    this.scope = this.scope.filter(v => v !== hidden);
    const text = `let ${hidden.name} = ${this.fraction(1)};`;
    this.scope.push({ name: hidden.name, type: 'fraction' });
    return text;
  }

  nested(make) {
    const { scope, jumps, result } = this;
    this.scope = [...scope];
    this.jumps = [...jumps];
    const text = make();
    Object.assign(this, { scope, jumps, result });
    return text;
  }

  statements(depth, count = 1 + this.below(3)) { return this.list(count, () => this.statement(depth)).join('\n'); }
  block(depth) { return this.nested(() => `{\n${this.chance(0.1) ? this.shadow() : ''}${this.statements(depth)}\n}`); }

  // Whatever goes into `sum` shows in the result.
  observe() {
    const whole = this.variable(['whole']);
    const seen = this.oneOf(() => this.whole(2), () => whole && `${whole} % 65521`, () => `«f»(«f»(${this.any(1)}) * 1024.5)`,
      () => whole && `(«f»(0.5 / ${whole}) < 0)`, () => this.read(this.variable(['short', 'long', 'line']), 0));
    return this.variable(['sum']) && `sum = (Math.imul(sum, 31) + ((${seen}) | 0)) | 0;`;
  }

  store() {
    const type = this.pick(['short', 'short', 'long', 'mixed', 'line']), array = this.variable([type]);
    const index = this.chance(0.6) ? this.below(2) : `(this.thread.x + ${this.whole(1)}) % 7`;
    return array && `«set(»${array}‹[›«, »${index}‹] =›«,» ${this.value(type === 'mixed' ? 'any' : 'whole', 2)}«)»;`;
  }

  assign() {
    const type = this.chance(0.1) ? 'line' : this.type(), name = this.variable([type], true), other = this.variable([type], true);
    if (!name) return '';
    if (type === 'whole') return `${this.update(name, this.below(3))};`;
    return this.chance(0.2) ? `[${name}, ${other}] = [${other}, ${name}];` : `${name} = ${this.value(type, 2)};`;
  }

  // Gives an array a second name on some paths, and writes through one name.
  alias() {
    const type = this.pick(['short', 'short', 'long']), name = this.variable([type], true), other = this.variable([type]);
    return name && `if (${this.condition(0)}) ${name} = ${this.array(type, 1)}; ${this.pick([name, other])}[${this.below(2)}] = ${this.whole(1)};`;
  }

  loop(depth) {
    const i = this.fresh(), end = this.fresh(), turns = this.fresh(), label = this.chance(0.3) ? this.fresh() : '';
    const start = this.chance(0.6) ? this.below(2) : this.pick([-3, 16777214, 2147483643, -2147483647, 4294967293]);
    const length = this.oneOf(() => `(${this.whole(1)} & 3)`, () => 'this.thread.x % 5', () => String(this.below(5)));
    const capped = test => (this.cap ? `«${turns}++ < ${this.cap} && »${test}` : test);
    const also = this.chance(0.25) ? ` && ${this.condition(1)}` : '';
    const hasBound = this.scope.some(v => v.name === 'n' && v.type === 'whole');
    const head = `const ${end} = ${start} + ${length}; «let ${turns} = 0;»`, labelled = label && `${label}: `;
    const body = this.nested(() => {
      this.scope.push({ name: i, type: 'whole', fixed: true });
      this.jumps.push({ label, isLoop: true });
      return this.block(depth - 1);
    });
    return `{ ${head} ${this.oneOf(
      () => `${labelled}for (let ${i} = ${start}; ${i} ${this.pick(['<', '<=', '!=='])} ${end}; ${i}++) ${body}`,
      () => `${labelled}for (var ${i} = ${end}; ${i} ${this.pick(['>', '>='])} ${start}; ${i} -= ${1 + this.below(2)}) ${body}`,
      () => hasBound && `${labelled}for (let ${i} = 0; ${capped(`${i} + 1 < n`)}; ++${i}) ${body}`,
      () => `let ${i} = ${start}; ${labelled}while (${capped(`${i}++ < ${end}${also}`)}) ${body}`,
      () => `let ${i} = ${end} - ${start}; ${labelled}while (${capped(`${i}--`)}) ${body}`,
      () => `let ${i} = ${end}; ${labelled}for (; ${capped(`${i} > ${start}${also}`)}; ${i}--) ${body}`,
      () => `let ${i} = ${start}; ${labelled}do ${body} while (++${i} < ${end}${also}${this.cap ? `« && ++${turns} < ${this.cap}»` : ''});`,
      () => `${labelled}for (const ${i} of ${this.array('short', 0)}) ${body}`)} }`;
  }

  switch(depth) {
    const selector = this.oneOf(() => `${this.whole(1)} % 4`, () => this.any(1), () => 'this.thread.x');
    const count = 1 + this.below(4), fallback = this.below(count + 2);
    const cases = this.list(count, (_, i) => this.nested(() => {
      const test = i === fallback ? 'default' : `case ${this.chance(0.8) ? this.below(4) : this.whole(1)}`;
      this.jumps.push({ isSwitch: true });
      return `${test}: ${this.chance(0.2) ? '' : this.block(depth - 1)} ${this.chance(0.6) ? 'break;' : ''}`;
    }));
    return `switch (${selector}) {\n${cases.join('\n')}\n}`;
  }

  labelled(depth) {
    const label = this.fresh();
    return this.nested(() => {
      this.jumps.push({ label });
      return `${label}: ${this.block(depth - 1)}`;
    });
  }

  returned() {
    return this.result === 'kernel' ? `[sum & 0xffff, sum >>> 16, ${this.whole(2)}, ${this.any(2)}]` : this.value(this.result, 2);
  }

  jump() {
    const target = this.chance(0.85) && this.pick(this.jumps);
    if (!target) return this.chance(0.4) && `if (${this.condition(1)}) return ${this.returned()};`;
    return `if (${this.condition(1)}) ${target.isLoop && this.chance(0.5) ? 'continue' : 'break'} ${target.label || ''};`;
  }

  // A helper, or with `isNested` a closure over the variables around it.
  function(isNested) {
    const name = this.fresh(), result = this.pick(['whole', 'whole', 'fraction', 'any', 'short']), parameters = this.list(this.below(3), () => this.type());
    const names = parameters.map(() => this.fresh());
    const body = this.nested(() => {
      if (!isNested) this.scope = this.scope.filter(v => v.result);
      this.scope.push(...parameters.map((type, i) => ({ name: names[i], type })));
      this.jumps = [];
      this.result = result;
      return `{\n${this.statements(1, this.below(3))}\nreturn ${this.returned()};\n}`;
    });
    this.scope.push({ name, parameters, result });
    return isNested && this.chance(0.5) ? `const ${name} = (${names.join(', ')}) => ${body};` : `function ${name}(${names.join(', ')}) ${body}`;
  }

  statement(depth) {
    const assign = () => this.assign(), observe = () => this.observe();
    const simple = () => this.oneOf(assign, assign, assign, observe, observe, () => this.declare(), () => this.store(), () => this.alias(),
      () => this.jump());
    if (depth <= 0) return simple();
    return this.oneOf(simple, simple, simple, simple, () => this.loop(depth), () => this.loop(depth),
      () => `if (${this.condition(2)}) ${this.block(depth - 1)}${this.chance(0.5) ? ` else ${this.block(depth - 1)}` : ''}`,
      () => this.oneOf(() => this.switch(depth), () => this.switch(depth), () => this.labelled(depth), () => this.function(true)));
  }

  kernel() {
    const helpers = this.list(this.below(3), () => this.function(false)).join('\n');
    const inputs = { n: 'whole', big: 'whole', flag: 'whole', t: 'fraction', a: 'floats', ints: 'integers', m: 'grid', m2: 'grid' };
    this.scope.push(...Object.entries(inputs).map(([name, type]) => ({ name, type, fixed: name !== 'big' && name !== 't' })), { name: 'sum', type: 'sum' });
    this.result = 'kernel';
    const start = this.list(2 + this.below(3), () => this.declare());
    if (this.chance(0.4)) start.push(this.declare('short'), this.declare('short'));
    if (this.chance(0.2)) start.push(this.declare('matrix'), this.declare('line'));
    const body = `let sum = 0;\n${start.join('\n')}\n${this.statements(2, 2 + this.below(4))}\n${this.list(3, () => this.observe()).join('\n')}`;
    const arrays = this.scope.filter(v => v.type === 'short' || v.type === 'long').map(v => `sum = (sum * 7 ^ ${v.name}[0]) + (${v.name}[1] | 0) | 0;`);
    return { helpers, kernel: `function (${Object.keys(inputs).join(', ')}) {\n${body}\n${arrays.join('\n')}\nreturn ${this.returned()};\n}` };
  }

  number() {
    if (this.chance(this.wildness)) return Math.fround(this.pick([...EDGES, -0, NaN, -Infinity, -3e9, 1e30, 0.49999997]));
    return this.chance(0.6) ? this.below(12) - 2 : Math.fround(this.random() * 16 - 4);
  }

  grid(width, height) { return this.list(height, () => this.list(width, () => this.number())); }
}

module.exports = function generate(seed) {
  const g = new Generator(seed), { helpers, kernel } = g.kernel();
  const side = (text, drop) => text.replace(drop, '').replace(/[«»‹›]/g, '');
  const integers = g.pick([Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array]);
  const big = g.pick([0, 1, 5, -7, 300, ...EDGES]) * (g.chance(0.2) ? -1 : 1) || 0;
  return {
    name: `seed ${seed}`,
    source: side(`${helpers}\n${kernel}`, /«[^»]*»/g),
    reference: side(`(() => {${PRELUDE}\n${helpers}\nreturn ${kernel}})()`, /‹[^›]*›/g),
    output: g.pick([[19], [8], [7, 3]]),
    cap: g.cap,
    args: [g.below(7), big, g.chance(0.5), Math.fround(g.random() * 8 - 3.001), g.grid(5, 1)[0],
      integers.from(g.list(4, () => (g.chance(0.5) ? g.below(9) : g.random() * 2 ** 32))), g.grid(3, 4), g.grid(6, 2)],
    constants: { size: g.pick([0, 3, 1000, 65537]), table: g.grid(4, 1)[0], grid: g.grid(2, 3) },
  };
};

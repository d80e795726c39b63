// Kernels that Node runs as they are. oracle.js has the fields and their defaults.
const range = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const points = range(8, i => [i, 2 * i + 0.5, -i]);
const specials = [0, -0, NaN, Infinity, -Infinity, 1, -1, 0.5, -0.5, 2.5, -2.5, 0.49999997, 8388609, 3e9, -3e9, 1e30].map(Math.fround);
const f = Math.fround;

// Each function of Math, on ordinary and special values.
const math = ('abs acos acosh asin asinh atan atanh cbrt ceil clz32 cos cosh exp expm1 floor fround log log10 log1p log2 round ' +
  'sign sin sinh sqrt tan tanh trunc').match(/(\w+ ?){4}/g).map(names => ({
  name: `math of one argument ${names.trim()}`,
  source: `a => [${names.trim().split(' ').map(name => `Math.${name}(a[this.thread.x])`)}]`,
  output: [specials.length], args: [specials], tolerance: 1e-6,
}));

module.exports = [
  ...math,
  {
    name: 'math of two arguments', output: [specials.length, specials.length], args: [specials], tolerance: 1e-6,
    source: function (a) {
      const p = a[this.thread.x], q = a[this.thread.y];
      return [Math.pow(p, q), Math.atan2(p, q), Math.hypot(p, q), Math.hypot(p, 1, q)];
    },
  },
  {
    name: 'extremes and remainders keep nan and the sign of zero', output: [specials.length, specials.length], args: [specials],
    source: function (a) {
      const p = a[this.thread.x], q = a[this.thread.y];
      return [Math.min(p, q), Math.max(p, q), p % q, p % 2];
    },
  },
  {
    name: 'rounding keeps the sign of zero', output: [specials.length], args: [specials],
    source: function (a) { const v = a[this.thread.x]; return [Math.round(v), Math.ceil(v), Math.sign(v), (v | 0) % 65521]; },
  },
  { name: 'math with few arguments', source: function () { return [Math.min(), Math.max(), Math.hypot(-this.thread.x), Math.max(true)]; } },
  {
    name: 'whole numbers have a negative zero',
    source: function () { const x = this.thread.x; return [1 / -x, (x - 3) * 0, (x - 4) % 2, Math.ceil(-x / 9)]; },
  },
  {
    name: 'division by a whole argument that is zero', args: [0],
    source: function (n) { const x = this.thread.x; return [x % n, Math.floor(x / n), (x / n) | 0, (x % n) | 0]; },
  },
  {
    name: 'rows and columns of a large index', args: [8191, 67092473],
    source: function (w, first) {
      const i = first + this.thread.x * 3, row = i / w;
      return [Math.floor(row), i % w, (i - (i % w)) / w, Math.ceil(-i / w)];
    },
  },
  {
    name: 'whole arithmetic is exact past float precision', args: [46337, 2147117569],
    source: function (n, square) {
      const x = this.thread.x;
      return [n * n - square + x, (n * (n + x)) % 1000, 3 ** 19 - 1162261460 + x, (n * (n + 1)) / 2 === 1073581953 + x];
    },
  },
  {
    name: 'halves of whole numbers are exact in sums and comparisons', args: [9001, 40513504, 10001],
    source: function (i, k, n) {
      const x = this.thread.x, base = i * (i + 1) / 2;
      return [k + x - base, n * (n + 1) / 2 - n * (n - 1) / 2, -base + x + k - 1, (k - 6 + x < base) + 2 * (base + x >= k)];
    },
  },
  {
    name: 'whole powers', output: [20],
    source: function () { const k = this.thread.x; return [3 ** k % 1000, Math.pow(2, k + 20) % 1009, (k + 40) ** 5 % 997, 2 ** -k]; },
  },
  {
    name: 'a congruential generator rounds as javascript does', args: [123456789],
    source: function (seed) {
      let s = seed + this.thread.x, t = s;
      for (let i = 0; i < 9; i++) {
        s = (s * 1103515245 + 12345) % 2147483648;
        t = (t * 16807) % 2147483647;
      }
      return [s % 65536, Math.floor(s / 65536), t & 0xffff, t / 2147483647];
    },
  },
  {
    name: 'hashes of floats that are whole', args: [range(12, i => (i * 97) % 256)],
    source: function (bytes) {
      let h = this.thread.x, p = 7, crc = 0xffffffff;
      for (let i = 0; i < bytes.length; i++) {
        h = (h * 31 + bytes[i]) | 0;
        p = p * 257 + bytes[i];
        p %= 1000000007;
        crc ^= bytes[i];
        for (let k = 0; k < 8; k++) crc = crc & 1 ? (crc >>> 1) ^ 0xedb88320 : crc >>> 1;
      }
      return [h & 0xffff, h >> 16, p % 65536, (~crc >>> 0) % 65521];
    },
  },
  {
    name: 'bits share a variable with data', args: [[1, 2, 3, 4, 5, 6, 7, 8]],
    source: function (seeds) {
      const state = [seeds[this.thread.x], 0x9e3779b9];
      let s = seeds[this.thread.x];
      for (let i = 0; i < this.thread.x; i++) {
        s = Math.imul(s ^ (s >>> 15), 0x2c1b3c6d);
        state[i & 1] = (state[0] + state[1] + s) >>> 0;
      }
      return [s & 0xffff, s >>> 16, state[0] % 65521, state[1] & 0xffff];
    },
  },
  {
    name: 'collatz climbs past float precision', args: [77031],
    source: function (first) {
      let n = first + this.thread.x * 82456, steps = 0;
      while (n !== 1) {
        n = n % 2 === 0 ? n / 2 : 3 * n + 1;
        steps++;
      }
      return steps;
    },
  },
  {
    name: 'counts and sums pass the limit of an int', args: [9],
    source: function (n) {
      let sum = 2147483640, product = 1, turns = 0;
      for (let i = 0; i < n; i++) for (let k = 0; k < this.thread.x; k++) sum += k;
      for (let i = 1; i <= n + this.thread.x; i++) product *= i;
      for (let i = 2147483645; i <= 2147483647; i++) turns++;
      return [sum - 2147483640, product % 65521, product, turns];
    },
  },
  {
    name: 'fractions that round to whole numbers', args: [[0.7, 0.1, 0.3, 0.6, 1.1, 0.9, 2.3, 0.2]],
    source: function (a) { const v = a[this.thread.x]; return [(v * 10) | 0, Math.floor(v * 10), v === 0.7, this.thread.x / 10 === 0.3]; },
  },
  {
    name: 'a multiply is never fused', args: [specials.slice(5).map(v => f(v / 3 % 100))],
    source: function (a) { const v = a[this.thread.x]; return v * v - v * v; },
  },
  {
    name: 'typed arrays are exact', output: [2], args: [Uint32Array.of(0xfffffffe, 16777217), Int32Array.of(-2147483647, 7), Int8Array.of(-128, 5)],
    source: function (u, s, b) { const i = this.thread.x; return [u[i] % 1000, u[i] > s[i], (s[i] - 2) % 1000, b[i] * u[i] % 999]; },
  },
  {
    name: 'indices out of range and fractional', output: [specials.length], args: [[5, 6, 7], [[1, 2], [3, 4]], specials],
    source: function (a, m, at) { const i = at[this.thread.x]; return [a[i], m[i][1], m[0][i], m[this.thread.x * 2147483648][0]]; },
    reference: function (a, m, at) {
      const i = Math.trunc(at[this.thread.x]);
      return [a[i] ?? 0, m[i]?.[1] ?? 0, m[0][i] ?? 0, this.thread.x ? 0 : 1];
    },
  },
  {
    name: 'undefined and booleans are not numbers',
    source: function () {
      const x = this.thread.x;
      let maybe, flag = x > 5 && 1;
      if (x & 1) maybe = x > 3;
      return [maybe + 1, (maybe === undefined) + 2 * (maybe == 0) + 4 * (maybe === 0), (flag === false) + 2 * (flag === 1), maybe ?? 9];
    },
  },
  {
    name: 'paths with no return give zero',
    source: function () {
      function odd(v) { if (v & 1) return v; }
      if (this.thread.x > 5) return;
      if (this.thread.x > 1) return odd(this.thread.x);
    },
  },
  { name: 'paths with no return give zeros', source: function () { if (this.thread.x & 1) return [1, 2, 3]; } },
  {
    name: 'lengths', args: [[1, 2, 3], points, [[[1, 2, 3, 4, 5]], [[6, 7, 8, 9, 10]]]],
    source: function (a, m, v) { return [a.length, m.length * 10 + m[0].length, v[1][0].length, [1, 2, 3, 4, 5, 6].length]; },
  },
  {
    name: 'a long local array is sorted', args: [range(16, i => (i * 7) % 11)],
    source: function (a) {
      const w = Array(9).fill(0);
      for (let i = 0; i < w.length; i++) w[i] = a[i + this.thread.x];
      for (let i = 1; i < w.length; i++) for (let k = i; k > 0 && w[k - 1] > w[k]; k--) [w[k], w[k - 1]] = [w[k - 1], w[k]];
      return [w[0], w[4], w[8]];
    },
  },
  {
    name: 'tables and matrices',
    source: function () {
      const primes = [2, 3, 5, 7, 11, 13, 0xfffffffb, 19], m = [[1, 2, 3], [4, 5, 6]], cube = [[[1, 2], [3, 4]], [[5, 6], [7, 8]]];
      const row = m[this.thread.x & 1];
      row[1] = 50;
      return [primes[this.thread.x] % 1000, m[0][1], m[1][1], cube[this.thread.x >> 2][1][this.thread.x & 1]];
    },
  },
  {
    name: 'a matrix is made of other arrays',
    source: function () {
      const scaled = (v, s) => [v[0] * s, v[1] * s];
      const u = [1, this.thread.x], shared = [u, scaled(u, 2)], own = [scaled(u, 3), u.slice()];
      own[1][0] = 9;
      return [shared[1][1], own[0][1], own[1][0], u[0]];
    },
  },
  {
    name: 'the rows of a matrix are replaced',
    source: function () {
      const m = [[1, 2], [3, 4]];
      for (let i = 0; i < this.thread.x; i++) m[i & 1] = [m[i & 1][1], m[0][0] + m[1][0]];
      return [...m[0], ...m[1]];
    },
  },
  {
    name: 'each turn of a loop makes a new array',
    source: function () {
      let older = [0, 0], newer = older;
      for (let i = 0; i < this.thread.x; i++) {
        older = newer;
        if (i !== 3) newer = [older[0] + 1, i];
        newer[1] += 10;
      }
      return [older[0], older[1], newer[0], newer[1]];
    },
  },
  {
    name: 'helpers write to the arrays that they are given',
    source: function () {
      function bump(v, by) { v[0] += by; return v; }
      const a = [1, 2], b = [3, 4];
      bump(bump(this.thread.x & 1 ? a : b, 10), 0.5)[1] = 7;
      return [...a, ...b];
    },
  },
  {
    name: 'var holds arrays and numbers in turn', args: [points],
    source: 'function(t){for(var r,n,e=0;e<=this.thread.x;e++){var o=e?r[0]:0;r=[o+e,1],n=t[e]}e=[r[0],n[1]];return e}',
  },
  {
    name: 'rows of arguments are chosen and returned', args: [points, points.map(p => [...p].reverse())],
    source: function (a, b) {
      let best = [9, 9, 9];
      for (let i = 0; i < this.thread.x; i++) if (i % 3) best = (i & 1 ? a : b)[i];
      return this.thread.x === 7 ? a[2] : best;
    },
  },
  {
    name: 'destructuring', output: [3, 2], args: [points], constants: { size: 4, pair: [5, 6] },
    source: function (p) {
      const { thread: { x, y: row }, constants: { size, pair } } = this, { floor } = Math;
      const second = ([, b]) => b;
      let [a, , c] = p[x], [[d], [, e]] = [[1, 2], [3, row]];
      [a, c] = [c, a];
      return [a - c, d + e * size, second(pair), floor(second(p[x]))];
    },
  },
  {
    name: 'closures', args: [3],
    source: function (n) {
      let total = 0;
      const add = v => { total += v; }, twice = (g, v) => g(g(v)), adder = by => v => v + by;
      function scale(v, by = n) { return v * by; }
      for (let i = 0; i < this.thread.x; i++) add(i);
      return [total, twice(adder(n), this.thread.x), scale(2) + scale(2, 5), (function () { return later(); })()];
      function later() { return total * 2; }
    },
  },
  {
    name: 'helpers at the top level', args: [2],
    source: '"use strict";\nconst half = v => v / 2;\nfunction f(v) { return 1; };\nfunction f(v) { return half(v); }\n(function f(k,) { return f(k * this.thread.x,); });',
    reference: function (k) { return (k * this.thread.x) / 2; },
  },
  { name: 'a method', source: 'kernel(k) { return k + this.thread.x; }', args: [2], reference: function (k) { return k + this.thread.x; } },
  {
    name: 'semicolons are inserted', args: [[1, 2, 3]],
    source: 'function (a) {\r let s = this.thread.x\r\n let t = s\n ++\n s /*\n*/ t += a\n[1]\u2028 do t++; while (t < 5) if (s > 6) return\n s\n' +
      ' x: for (;;) { for (;;) { break\n t }\n t *= 2; break x }\n return (\n s * 100 + t) }',
  },
  {
    name: 'names and literals',
    source: '\uFEFFfunction () { const 变量 = 1_0.0_1e+2, \\u0061b = 0B11, $ = 0O17, of = 017, async = 089, _ = 0Xf_F; \u00A0debugger\n' +
      'return [变量, ab + $ + of + async + _, 0x20000000000003 % 1024, this["thread"].x?.5:1.] }',
    reference: function () { return [1001, 3 + 15 + 15 + 89 + 255, f(0x20000000000003) % 1024, this.thread.x ? 0.5 : 1]; },
  },
  {
    name: 'precedence', args: [3],
    source: function (n) {
      const x = this.thread.x;
      return [x + n * 2 ** 2 ** 1 - -x % 3, x & 6 | n ^ 5 << 1 + 1, x < n == x > 1 != 0, x > 4 || x && n ? x ? 1 : 2 : 3];
    },
  },
  { name: 'a long sum', source: `function () { return ${range(3000, i => (i % 50 ? i : 'this.thread.x')).join(' + ')}; }` },
  { name: 'a long chain of else if', source: `function () { ${range(150, i => `if (this.thread.x * 21 === ${i}) return ${i * i};`).join(' else ')} }` },
  {
    name: 'a long switch', output: [104], args: [range(100, i => i * i)],
    source: `function (a) { let r = -1; switch (this.thread.x) { ${range(100, i =>
      `${i === 50 ? 'default: ' : ''}case ${i}: r += a[${i}]; ${['break;', 'return r;', ''][i % 3]}`).join(' ')} } return -r; }`,
  },
  {
    name: 'a case that falls through leaves the others alone', args: [86399996],
    source: function (t) {
      const x = this.thread.x;
      let v = t, shape = 7, f = n => n + 1, q = (t + x) / 1000;
      switch (x) {
        case 0: v /= 2; q = 0; shape = [1, 2]; f = n => 2 * n;
        case 1: return [v > 0, q > 0, 0, 0];
        default: return [v + x - t, Math.floor(q), shape, f(x)];
      }
    },
  },
  {
    name: 'a case that cannot be chosen is not compiled', args: [range(8, i => 3 * i)],
    source: function (a) {
      const x = this.thread.x;
      switch (true) { case false: return a[0][x]; case x < 2: return 1; case true: return a[x]; case x > 5: return a[1][x]; }
    },
  },
  {
    name: 'a long chain of else if', output: [102], args: [range(100, i => i * i)],
    source: `function (a) { let r = -1; ${range(100, i => `if (this.thread.x === ${i}) r = a[${i}];`).join(' else ')} return r; }`,
  },
  {
    name: 'quotients in several steps', args: [86399996, 300],
    source: function (start, side) {
      const t = start + this.thread.x;
      return [Math.floor(t / 1000 / 60 / 60) % 24, Math.floor(t / side % side), (t / side / side) | 0, Math.ceil(-Math.abs(t / -side))];
    },
  },
  ...[1000000001, 10000001, -10000001].map(low => ({
    name: `sums of quotients from ${low}`, args: [low],
    source: function (low) {
      const high = low + this.thread.x, k = 20001 + this.thread.x;
      return [Math.floor(low + (high - low) / 2) - low, (high - (high - low) / 3 | 0) - low,
        Math.ceil(low / 2 + high / 2) - low, Math.round(k * (k + 1) / 2 - k) % 1000];
    },
  })),
  {
    name: 'sums of quotients share their divisor', args: [1275000000],
    source: function (first) {
      const n = first + this.thread.x * 1000000;
      return [Math.floor(n / 1000000 + n / 1000000 + n / 1000000), Math.ceil(n / 1000000 + n / 250000 - n / 40000)];
    },
  },
  {
    name: 'a ratio is passed on whole', args: [48611],
    source: function (first) {
      const k = first + this.thread.x, sum = k * (k - 1) >>> 1;
      let chosen = 0;
      if (k % 3) chosen = k * (k + 1) / 2;
      return [Math.abs(k * (1 - k) / 2) - sum, Math.max(k * (k - 3) / 2, 0) - sum, (k > 0 ? k * (k + 3) / 2 : 0) - sum, chosen - sum];
    },
  },
  {
    name: 'switch on fractions and booleans',
    source: function () {
      let r = 0;
      switch (this.thread.x / 2) { case 0.5: r = 1; default: r += 10; case 1: { r += 100; break; } case r + 2: r = -1; }
      switch (true) { case this.thread.x > 5: r += 1000; break; case 1: r = NaN; }
      return r;
    },
  },
  {
    name: 'a constant settles a branch', constants: { wide: true },
    source: function () { if (this.constants.wide) return [this.thread.x, 1]; else return this.constants.missing; },
  },
  {
    name: 'tests for special numbers', output: [specials.length], args: [specials],
    source: function (a) { const v = a[this.thread.x]; return [isNaN(v), isFinite(v), Number(v > 0), v < Number.MAX_SAFE_INTEGER]; },
  },
  {
    name: 'the loop cap', cap: 3, args: [6], constants: { n: 5 },
    source: function (n) {
      let a = 0, b = 0, c = 0, d = 0;
      for (let i = 0; i < this.constants.n; i++) for (let k = 0; k < n; k++) { if (k === 1) continue; a++; }
      do b++; while (true);
      for (let i = 0; i < 7;) c = ++i;
      while (d < this.thread.x) d++;
      return [a, b, c, d];
    },
    reference: function () { return [10, 3, 3, Math.min(this.thread.x, 3)]; },
  },
  {
    name: 'rows are written before they are shared, and after the other name is done with',
    source: function () {
      const u = [1, this.thread.x], v = [5, 6];
      u[0] += 2;
      const m = [u, v], trace = m[0][0] + v[1];
      m[1][0] += trace;
      const last = m[1][0];
      for (let i = 0; i < 2; i++) {
        const row = [0, 0];
        row[i] = last + m[i][1];
        m[i] = row;
      }
      m[0][1]--;
      const w = [1, 2];
      let sum = 0;
      for (let i = 0; i < 3; i++) {
        w[0] += i;
        sum += [w, [3, 4]][i & 1][0];
      }
      return [m[0][0], m[0][1], m[1][1], sum];
    },
  },
  {
    name: 'products in counted loops', output: [40],
    source: function () {
      let p = 3, q = -1, r = 1, s = this.thread.x;
      for (let i = 0; i < 19; i++) p *= 3;
      for (let i = 0; i < 21; i++) q = -3 * q;
      for (let i = 0; i < this.thread.x && i < 31; i++) r *= 2;
      for (let i = 0; i < 4; i++) s *= i - 40;
      return [p % 1000, q % 1000, r, s];
    },
  },
  {
    name: 'counts in local arrays pass 32 bits', args: [100],
    source: function (n) {
      const small = [0, 5], large = [2e9, -2e9], fed = [1, 1];
      for (let i = 0; i < n; i++) {
        small[i & 1] -= this.thread.x;
        for (let k = 0; k < 3; k++) large[k & 1] += k & 1 ? -9000001 : 9000001;
        if (i < 40) fed[i & 1] += fed[~i & 1];
      }
      return [small[1], large[0] % 1000, large[1] % 1000, fed[1] % 1000];
    },
  },
  {
    name: 'rows are swapped and keep their names',
    source: function () {
      const x = this.thread.x, m = [[1, 2, 3], [4, x, 6], [7 - x, 8, 10]], first = m[0];
      for (let i = 0; i < 2; i++) {
        for (let k = i + 1; k < 3; k++) if (m[k][i] > m[i][i]) [m[i], m[k]] = [m[k], m[i]];
        m[i][2] += 100 * (i + 1);
      }
      const held = m[x % 3];
      m[x % 3] = m[2];
      m[2][1] -= 50;
      held[0] *= 3;
      return [first[0] + first[2], m[0][1], m[1][1] + m[1][2], m[2][0]];
    },
  },
  {
    name: 'a moved array has no rows outside it', output: [4],
    source: function () { const m = [[1, 2], [3, 4]]; m[0] = m[1]; return m[this.thread.x - 1][0]; },
    reference: function () { return [0, 3, 3, 0][this.thread.x]; },
  },
  { name: 'a question mark before a fraction', source: 'function () { return this.thread.x?.5:2; }' },
  {
    name: 'long arrays are filled afresh, in whole or in runs', output: [3], args: [0.5],
    source: function (half) {
      let sum = 0, last = 0;
      for (let k = 0; k < 3; k++) {
        const a = [7, ...Array(130).fill(k + half), 8, ...Array(128).fill(0), ...Array(143).fill(-2)];
        for (let i = 0; i < a.length; i++) sum += a[i] * (i + 1);
        last = a[402];
        a[this.thread.x * 150 + k] = 1000;
      }
      const flags = Array(129).fill(true), rows = [Array(128).fill(3), Array(128).fill(4)];
      flags[this.thread.x * 64] = 1;
      rows[1][this.thread.x] = 9;
      return [sum, last, (flags[128] === true) + 2 * (flags[64] === true), rows[0][127] + 10 * rows[1][1]];
    },
  },
  {
    name: 'long copies keep what was there when it was read', output: [2], args: [range(2, y => range(133, i => i * i + y))],
    source: function (m) {
      const x = this.thread.x, a = m[x].slice(), b = [5, ...a, 6], c = [...a, (a[70] = -1)];
      let first = 0, second = 0, third = 0;
      b[x] = c[x] = 11;
      for (let i = 0; i < 133; i++) {
        first += a[i] * (i % 7);
        second += b[i + 2] * (i % 5);
        third += c[i + 1] * (i % 3);
      }
      return [first, second, third, b[0] + b[1]];
    },
  },
  { name: 'there is no cap by default', output: [2], args: [2500], source: function (n) { let i = 0; while (i < n) i++; return i; } },
];

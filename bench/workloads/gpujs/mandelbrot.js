function mandelbrot(n, limit) {
  const cx = this.thread.x * (3 / n) - 2, cy = this.thread.y * (3 / n) - 1.5;
  let a = 0, b = 0, i = 0;
  for (; i < limit; i++) {
    if (a * a + b * b > 4) break;
    const t = a * a - b * b + cx;
    b = 2 * a * b + cy;
    a = t;
  }
  return i;
}

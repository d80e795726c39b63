function blur(n, picture) {
  let sum = 0;
  for (let v = -2; v <= 2; v++) {
    for (let u = -2; u <= 2; u++) {
      const x = Math.min(Math.max(this.thread.x + u, 0), n - 1);
      const y = Math.min(Math.max(this.thread.y + v, 0), n - 1);
      sum += picture[y][x];
    }
  }
  return sum * 0.04;
}

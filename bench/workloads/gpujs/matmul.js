function matmul(n, a, b) {
  let sum = 0;
  for (let k = 0; k < n; k++) {
    sum += a[this.thread.y][k] * b[k][this.thread.x];
  }
  return sum;
}

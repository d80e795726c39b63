function saxpy(a, x, y) {
  return a * x[this.thread.x] + y[this.thread.x];
}

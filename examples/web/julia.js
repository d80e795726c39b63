// The Julia set of the point at `angle` degrees on a circle round the origin.
function julia(angle) {
  const cx = 0.7885 * Math.cos((angle * Math.PI) / 180);
  const cy = 0.7885 * Math.sin((angle * Math.PI) / 180);
  let x = (2.4 * (this.thread.x - this.output.x / 2)) / this.output.y;
  let y = (2.4 * (this.thread.y - this.output.y / 2)) / this.output.y;
  let turns = 0;
  for (; turns < 100 && x * x + y * y < 4; turns++) {
    const next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  const shade = turns / 100;
  this.color(Math.sqrt(shade), shade, 0.2 + 0.8 * shade * shade);
}

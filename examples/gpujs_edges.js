// Draws a picture's edges in its own colours, by the Sobel operator.
function brightness(image, x, y) {
  const pixel = image[Math.min(Math.max(y, 0), this.output.y - 1)][Math.min(Math.max(x, 0), this.output.x - 1)];
  return 0.2126 * pixel.r + 0.7152 * pixel.g + 0.0722 * pixel.b;
}

function edges(image) {
  const { x, y } = this.thread;
  let across = 0, up = 0;
  for (let i = -1; i <= 1; i++) {
    const weight = i === 0 ? 2 : 1;
    across += weight * (brightness(image, x + 1, y + i) - brightness(image, x - 1, y + i));
    up += weight * (brightness(image, x + i, y + 1) - brightness(image, x + i, y - 1));
  }
  const strength = Math.hypot(across, up), pixel = image[y][x];
  this.color(pixel.r * strength, pixel.g * strength, pixel.b * strength, pixel.a);
}

// The rows of `bodies` are the x's, the y's, the z's and the masses.
function nbody(n, bodies) {
  const i = this.thread.x;
  const x = bodies[0][i], y = bodies[1][i], z = bodies[2][i];
  let fx = 0, fy = 0, fz = 0;
  for (let j = 0; j < n; j++) {
    const dx = bodies[0][j] - x, dy = bodies[1][j] - y, dz = bodies[2][j] - z;
    const q = dx * dx + dy * dy + dz * dz + 0.01;
    const pull = bodies[3][j] / (q * Math.sqrt(q));
    fx += dx * pull;
    fy += dy * pull;
    fz += dz * pull;
  }
  return [fx, fy, fz];
}

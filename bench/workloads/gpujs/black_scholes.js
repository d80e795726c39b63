function normalCdf(d) {
  const k = 1 / (1 + 0.2316419 * Math.abs(d));
  const poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  const tail = 0.39894228 * Math.exp(-0.5 * d * d) * poly;
  return d > 0 ? 1 - tail : tail;
}

function blackScholes(spot, strike, years) {
  const i = this.thread.x;
  const spread = 0.3 * Math.sqrt(years[i]);
  const d = (Math.log(spot[i] / strike[i]) + 0.065 * years[i]) / spread;
  return spot[i] * normalCdf(d) - strike[i] * Math.exp(-0.02 * years[i]) * normalCdf(d - spread);
}

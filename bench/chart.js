// Renders the speedup of aftersave for each metric as an SVG for light and dark backgrounds.
module.exports = (rows) => {
  const [left, width, step] = [330, 330, 30];
  const x = (ratio) => left + (width * ratio) / Math.max(2, ...rows.map((row) => row.ahead));
  const bottom = 28 + rows.length * step;
  const bars = rows.map(({ label, ahead }, i) => {
    const y = 28 + i * step;
    return `<text x="${left - 10}" y="${y + 15}" text-anchor="end">${label}</text>` +
      `<rect x="${left}" y="${y}" width="${(x(ahead) - left).toFixed(1)}" height="20" rx="3" fill="#3b7dd8"/>` +
      `<text x="${(x(ahead) + 6).toFixed(1)}" y="${y + 15}">${ahead.toFixed(1)}×</text>`;
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 ${bottom + 4}" font-family="sans-serif" font-size="14" fill="#7d8590">`,
    ...bars,
    `<path d="M${x(1).toFixed(1)} 20V${bottom}" stroke="#7d8590" stroke-dasharray="4 3"/>`,
    `<text x="${x(1).toFixed(1)}" y="14" text-anchor="middle">the Node stack</text>`,
    '</svg>\n',
  ].join('\n');
};

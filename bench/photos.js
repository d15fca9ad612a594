// Generates synthetic photos (low-frequency plus per-pixel noise) with the dimensions and file sizes of camera JPEGs.
const { randomBytes } = require('node:crypto');
const sharp = require('sharp');

const CAMERAS = [[3264, 2448, '4:2:0'], [4032, 3024, '4:2:0'], [3024, 4032, '4:2:0'], [4608, 3456, '4:2:0'], [4288, 2848, '4:4:4'], [5760, 3840, '4:2:0']];

const generateNoise = (width, height, channels) => sharp(randomBytes(width * height * channels), { raw: { width, height, channels } });

async function generatePhoto([width, height, chromaSubsampling]) {
  const pixels = await generateNoise(48, 36, 3).resize(width, height, { fit: 'fill' }).raw().toBuffer();
  const grain = randomBytes(width * height);
  for (let i = 0; i < pixels.length; i++) pixels[i] = pixels[i] * 0.94 + (grain[(i / 3) | 0] & 15);
  return sharp(pixels, { raw: { width, height, channels: 3 } }).jpeg({ quality: 85, chromaSubsampling }).toBuffer();
}

module.exports = () => Promise.all(CAMERAS.map(generatePhoto));

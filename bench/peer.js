// The baseline implementation for comparison with aftersave: Fastify, mysql2, BullMQ and sharp, tuned.
// It implements the subset of the API that speed.js uses, and does less: no outbox, no text analysis.
// With `--queue none` it does all the work inside the request, as an admin without jobs would.
const fs = require('node:fs/promises');
const { randomUUID } = require('node:crypto');
const { parseArgs } = require('node:util');
const { Queue, Worker } = require('bullmq');
const Redis = require('ioredis');
const sharp = require('sharp');
const log = require('pino')();

const names = ['listen', 'token', 'log-format', 'data', 'mysql', 'redis', 'workers', 'sharp', 'queue'];
const { values: flags } = parseArgs({ allowPositionals: true, options: Object.fromEntries(names.map((n) => [n, { type: 'string' }])) });
const db = require('mysql2/promise').createPool({ host: '127.0.0.1', port: +flags.mysql.match(/:(\d+)/)[1], user: 'root', database: 'shop', connectionLimit: 32 });
const connect = () => new Redis(flags.redis, { maxRetriesPerRequest: null, enableAutoPipelining: true });
const redis = connect();
const queue = new Queue('jobs', { connection: connect(), defaultJobOptions: { removeOnComplete: true } });
const now = () => performance.timeOrigin + performance.now();

const SIZES = { large: 1200, medium: 600, small: 300, tiny: 100 };
const FIT = { fit: 'inside', withoutEnlargement: true };
const buildThumbnailPath = (image, size) => `${flags.data}/${image}-${size}.jpg`;
sharp.cache(false);

// As sharp's documentation shows it: one pipeline for each size.
const generateDefaultThumbnails = (source, image) =>
  Promise.all(Object.entries(SIZES).map(([size, px]) => sharp(source).rotate().resize(px, px, FIT).jpeg({ quality: 82 }).toFile(buildThumbnailPath(image, size))));

// The fastest use found: decode once, shrink each size from the one above, skip the Huffman pass.
async function generateTunedThumbnails(source, image) {
  let pipeline = sharp(source).rotate();
  for (const [size, px] of Object.entries(SIZES)) {
    const { data, info: { width, height, channels } } = await pipeline.resize(px, px, FIT).raw().toBuffer({ resolveWithObject: true });
    const raw = { raw: { width, height, channels } };
    await sharp(data, raw).jpeg({ quality: 82, optimiseCoding: false }).toFile(buildThumbnailPath(image, size));
    pipeline = sharp(data, raw);
  }
}

async function runJob({ name: kind, data: { id, at } }) {
  log.info({ kind, product_id: id, delay_ms: now() - at }, 'job started');
  if (kind === 'category.count') {
    await redis.del('pending:count');
    const [rows] = await db.query('SELECT category, COUNT(*) n FROM products GROUP BY category');
    await db.query('REPLACE INTO counts VALUES ?', [rows.map((r) => [r.category, r.n])]);
  } else {
    const [[p]] = await db.execute('SELECT * FROM products WHERE id = ?', [id]);
    if (p.image) await (flags.sharp === 'usual' ? generateDefaultThumbnails : generateTunedThumbnails)(await fs.readFile(`${flags.data}/${p.image}`), p.image);
    await Promise.all([db.execute('REPLACE INTO search VALUES (?, ?)', [id, `${p.name} ${p.description}`]), redis.zadd('suggest', 0, `${p.name}\0${id}`)]);
    await db.execute('SELECT email FROM subscriptions WHERE category = ?', [p.category]);
    await db.execute('UPDATE products SET done = 1 WHERE id = ?', [id]);
  }
  log.info({ kind, product_id: id, total_ms: now() - at }, 'job finished');
}

const buildProductView = (p) => ({
  ...p,
  images: p.image ? [{ state: p.done ? 'ready' : 'pending', thumbnails: Object.fromEntries(Object.keys(SIZES).map((s) => [s, `/media/${p.image}-${s}.jpg`])) }] : [],
  processing: { state: p.done ? 'done' : 'queued' },
});

async function saveProduct({ body: { name, description = '', price = 0, category = '', images } }, reply) {
  const image = images ? randomUUID() : null;
  if (image) await fs.writeFile(`${flags.data}/${image}`, images, { flush: true });
  const at = now();
  const [{ insertId: id }] = await db.execute('INSERT INTO products (name, description, price, category, image) VALUES (?, ?, ?, ?, ?)', [name, description, price, category, image]);
  if (flags.queue === 'none') {
    await runJob({ name: 'product.postprocess', data: { id, at } });
    await runJob({ name: 'category.count', data: { at } });
    return reply.code(201).send(buildProductView({ id, name, description, price, category, image, done: 1 }));
  }
  const [, first] = await Promise.all([queue.add('product.postprocess', { id, at }), redis.set('pending:count', 1, 'EX', 300, 'NX')]);
  if (first) await queue.add('category.count', { at: now() }, { delay: 1000 });
  return reply.code(201).send(buildProductView({ id, name, description, price, category, image }));
}

(async () => {
  await fs.mkdir(flags.data, { recursive: true });
  for (const table of [
    'products (id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(255), description TEXT, price DECIMAL(15,2), category VARCHAR(190), image CHAR(36), done BOOL DEFAULT 0, KEY (category))',
    'search (id BIGINT PRIMARY KEY, body TEXT, FULLTEXT (body))',
    'counts (category VARCHAR(190) PRIMARY KEY, n INT)',
    'subscriptions (category VARCHAR(190), email VARCHAR(190), KEY (category))',
  ]) await db.query(`CREATE TABLE IF NOT EXISTS ${table} CHARSET utf8mb4`);

  const concurrency = Number(flags.workers ?? 4);
  if (concurrency > 0) new Worker('jobs', runJob, { connection: connect(), concurrency });

  const app = require('fastify')();
  await app.register(require('@fastify/multipart'), { attachFieldsToBody: 'keyValues', limits: { fileSize: 50 << 20 } });
  app.get('/healthz', async () => 'ok');
  app.post('/products', saveProduct);
  app.get('/products/:id', async ({ params }) => buildProductView((await db.execute('SELECT * FROM products WHERE id = ?', [params.id]))[0][0]));
  app.get('/queues', async () => ({ pending: await queue.getJobCountByTypes('waiting', 'active') }));
  app.get('/media/:file', ({ params }) => fs.readFile(`${flags.data}/${params.file}`));
  await app.listen({ host: '127.0.0.1', port: +flags.listen.split(':')[1] });
})();

// Starts private servers on loopback and drives a service over HTTP. Everything is removed on exit.
const { spawn, execFileSync } = require('node:child_process');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');

const TOKEN = 'bench-0123456789abcdef0123456789abcdef';
const tempDirectory = fs.mkdtempSync(path.join(os.tmpdir(), 'bench-'));
const children = new Set();
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  fs.rmSync(tempDirectory, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const createTempDirectory = () => fs.mkdtempSync(path.join(tempDirectory, 'd'));
const computeQuantile = (values, q) => values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * q))];

async function waitUntil(description, check, { seconds = 30, everyMs = 50 } = {}) {
  const deadline = Date.now() + seconds * 1000;
  let failure = '';
  while (Date.now() < deadline) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      failure = ` (${error.message})`;
    }
    await sleep(everyMs);
  }
  throw new Error(`no ${description} within ${seconds} s${failure}`);
}

const findFreePort = () =>
  new Promise((resolve) => {
    const server = net.createServer().listen(0, '127.0.0.1', () => {
      const { port } = server.address();
      server.close(() => resolve(port));
    });
  });

function startProcess([program, ...args]) {
  const logFile = path.join(createTempDirectory(), 'log');
  const out = fs.openSync(logFile, 'a');
  const child = spawn(program, args, { stdio: ['ignore', out, out] });
  children.add(child);
  const exited = new Promise((resolve) => child.on('exit', resolve)).then(() => children.delete(child));
  const readLog = () => fs.readFileSync(logFile, 'utf8');
  return {
    child,
    logFile,
    readLog,
    findLogLines: (msg) => readLog().split('\n').slice(0, -1).filter((l) => l.startsWith('{') && l.includes(`"${msg}"`)).map((l) => JSON.parse(l)),
    stop: (signal = 'SIGKILL') => (child.kill(signal), exited),
  };
}

async function startRedis() {
  const port = await findFreePort();
  const server = startProcess(['redis-server', '--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--dir', createTempDirectory()]);
  await waitUntil('Redis', () => server.readLog().includes('Ready to accept'));
  return { ...server, port };
}

// A new MariaDB (every commit flushed, its default), Redis and data directory, with the flags that name them.
async function startBackends() {
  const dir = createTempDirectory();
  const port = await findFreePort();
  const common = ['--no-defaults', `--datadir=${dir}/db`, `--user=${os.userInfo().username}`];
  execFileSync('mariadb-install-db', [...common, '--auth-root-authentication-method=normal'], { stdio: 'ignore' });
  const mysql = startProcess(['mariadbd', ...common, `--port=${port}`, '--bind-address=127.0.0.1', `--socket=${dir}/sock`, '--innodb-buffer-pool-size=512M']);
  const runSql = (text) => execFileSync('mariadb', ['--no-defaults', '-uroot', '-S', `${dir}/sock`, '-Ne', text], { stdio: 'pipe' }).toString();
  await waitUntil('MariaDB', () => runSql('CREATE DATABASE shop; SELECT 1'), { everyMs: 200 });
  const redis = await startRedis();
  const flags = ['--data', `${dir}/data`, '--mysql', `root@tcp(127.0.0.1:${port})/shop`, '--redis', `redis://127.0.0.1:${redis.port}`];
  return { flags, ports: [port, redis.port], stop: () => Promise.all([mysql.stop(), redis.stop()]) };
}

// Returns the port of a TCP proxy that delays by delayMs all data that it sends to the loopback port.
async function startLatencyProxy(port, delayMs) {
  const proxy = net.createServer({ noDelay: true }, (client) => {
    const server = net.connect({ port, host: '127.0.0.1', noDelay: true });
    client.on('data', (bytes) => setTimeout(() => server.write(bytes), delayMs));
    server.pipe(client);
    client.on('error', () => {}).on('close', () => server.destroy());
    server.on('error', () => {}).on('close', () => client.destroy());
  });
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  return proxy.address().port;
}

// command is [binary] for aftersave, or the peer's command line; subcommand is serve or work.
async function startService(command, subcommand, flags) {
  const address = `127.0.0.1:${await findFreePort()}`;
  const service = startProcess([...command, subcommand, '--listen', address, '--token', TOKEN, '--log-format', 'json', ...flags]);
  const url = `http://${address}`;
  await waitUntil('response from /healthz', async () => (await fetch(`${url}/healthz`)).ok, { everyMs: 10 }).catch((error) => {
    throw new Error(`${error.message}: ${service.readLog().trim().slice(-300)}`);
  });

  async function sendRequest(method, route, body, headers = {}) {
    const json = body && !(body instanceof FormData);
    const response = await fetch(url + route, {
      method,
      headers: { authorization: `Bearer ${TOKEN}`, ...(json && { 'content-type': 'application/json' }), ...headers },
      body: json ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: /json/.test(response.headers.get('content-type')) ? JSON.parse(text) : text };
  }
  const getBody = async (route) => (await sendRequest('GET', route)).body;

  async function saveProduct(fields, image, headers) {
    let body = fields;
    if (image) {
      body = new FormData();
      for (const [name, value] of Object.entries(fields)) body.append(name, value);
      body.append('images', new Blob([image]), 'upload');
    }
    const response = await sendRequest('POST', '/products', body, headers);
    if (response.status !== 201) throw new Error(`POST /products: ${response.status} ${JSON.stringify(response.body).slice(0, 200)}`);
    return response.body;
  }
  const waitUntilProcessed = (id, options) =>
    waitUntil(`processed product ${id}`, async () => {
      const product = await getBody(`/products/${id}`);
      return ['done', 'failed'].includes(product.processing.state) && product;
    }, options);
  const getPendingCount = async () => (await getBody('/queues')).pending;

  return { ...service, url, sendRequest, saveProduct, waitUntilProcessed, getPendingCount };
}

const main = (body) =>
  body().then(
    () => process.exit(0),
    (error) => (console.log(error.message.replace(/\s+/g, ' ')), process.exit(1)),
  );

module.exports = { TOKEN, main, createTempDirectory, computeQuantile, findFreePort, sleep, startBackends, startLatencyProxy, startProcess, startService, waitUntil };

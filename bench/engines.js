// Private Meilisearch and OpenSearch servers on loopback, from conda-forge.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const h = require('./harness');

const prefix = path.join(os.tmpdir(), 'aftersave-engines');
function installEngines() {
  if (fs.existsSync(`${prefix}/bin/meilisearch`)) return;
  execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'meilisearch', 'opensearch'], {
    stdio: 'ignore',
  });
}

const createClient = (url) => async (method, route, body) => {
  const type = typeof body === 'string' ? 'application/x-ndjson' : 'application/json';
  const response = await fetch(url + route, {
    method,
    headers: { 'content-type': type },
    body: typeof body === 'string' ? body : body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${method} ${route}: ${response.status} ${(await response.text()).slice(0, 200)}`);
  return response.json();
};

async function startMeilisearch() {
  installEngines();
  const [dir, address] = [h.createTempDirectory(), `127.0.0.1:${await h.findFreePort()}`];
  const server = h.startProcess([
    `${prefix}/bin/meilisearch`,
    '--no-analytics',
    '--http-addr',
    address,
    '--db-path',
    `${dir}/db`,
    '--dump-dir',
    `${dir}/dumps`,
    '--log-level',
    'WARN',
  ]);
  const call = createClient(`http://${address}`);
  await h.waitUntil('Meilisearch', () => call('GET', '/health'));
  return { ...server, address, call };
}

async function startOpenSearch() {
  installEngines();
  const [home, port] = [`${prefix}/libexec/opensearch`, await h.findFreePort()];
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'opensearch-'));
  process.on('exit', () => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  fs.mkdirSync(`${home}/plugins`, { recursive: true });
  fs.cpSync(`${home}/config`, `${dir}/config`, { recursive: true });
  // OpenSearch refuses to run as root.
  const root = process.getuid() === 0;
  if (root) execFileSync('chown', ['-R', 'nobody', dir, `${home}/logs`]);
  const settings = {
    'discovery.type': 'single-node',
    'network.host': '127.0.0.1',
    'http.port': port,
    'transport.port': await h.findFreePort(),
    'path.data': `${dir}/data`,
    'path.logs': `${dir}/logs`,
    'cluster.routing.allocation.disk.threshold_enabled': false,
  };
  const server = h.startProcess([
    ...(root ? ['setpriv', '--reuid=nobody', '--regid=nogroup', '--clear-groups'] : []),
    'env',
    `OPENSEARCH_PATH_CONF=${dir}/config`,
    `OPENSEARCH_JAVA_HOME=${prefix}/lib/jvm`,
    'OPENSEARCH_JAVA_OPTS=-Xms1g -Xmx1g',
    `${home}/bin/opensearch`,
    ...Object.entries(settings).map(([name, value]) => `-E${name}=${value}`),
  ]);
  const call = createClient(`http://127.0.0.1:${port}`);
  await h
    .waitUntil('OpenSearch', () => call('GET', '/_cluster/health?wait_for_status=yellow'), {
      seconds: 120,
      everyMs: 500,
    })
    .catch((error) => {
      throw new Error(`${error.message}: ${server.readLog().slice(-600)}`);
    });
  return { ...server, address: `127.0.0.1:${port}`, call };
}

module.exports = { startMeilisearch, startOpenSearch };

// Start-up time, memory and latency of lists and search on a large catalogue, on SQLite.
// Usage: AFTERSAVE_SAMPLES=DIR node bench/search-scale.js BINARY [PRODUCTS [DATA_DIR]]
// A DATA_DIR keeps the catalogue, and a later run adds only the products that it lacks.
const fs = require('node:fs');
const path = require('node:path');
const h = require('./harness');

const [binary, size = '500000', dataDirectory = h.createTempDirectory()] = process.argv.slice(2);
const readLines = (file) =>
  fs.readFileSync(path.join(process.env.AFTERSAVE_SAMPLES, 'catalog', file), 'utf8').trimEnd().split('\n');
const samples = [
  ...readLines('en_products_with_category.tsv').slice(1).map((line) => line.split('\t')),
  ...readLines('ko_product_names.txt').map((name) => [name, '음료']),
];
const SIZES = ['S', 'M', 'L', 'XL'];
const IMPORT_SIZE = 50_000;
const pickSample = (n) => samples[(n * 7919) % samples.length];

// Each group has four variants, and a real name. Its description is a sentence and five other names: 380 characters.
function buildProduct(index) {
  const group = Math.floor(index / SIZES.length);
  const [sampleName, category] = pickSample(group);
  const groupName = `${sampleName.slice(0, 200)} mk${group % 997}`;
  const size = SIZES[index % SIZES.length];
  const otherNames = [1, 2, 3, 4, 5].map((n) => pickSample(group * (n + 2) + n)[0]);
  return {
    external_id: `p${index}`,
    sku: `AS-${String(index).padStart(7, '0')}`,
    name: `${groupName} ${size}`,
    group_id: `g${group}`,
    group_name: groupName,
    brand: sampleName.split(' ')[0],
    category: `Shop > ${category.trim()} > Line ${group % 20}`,
    tags: [`tag${group % 50}`, `season${group % 4}`],
    options: { Size: size, Colour: `Colour ${group % 12}` },
    price: `${(index * 31) % 1000}.90`,
    stock: index % 5,
    description: `<p>Sent in two days with free returns and a year's warranty.</p><p>${otherNames.join('. ')}</p>`,
  };
}

const startServer = () => h.startService([path.resolve(binary)], 'serve', ['--data', dataDirectory]);
const getBody = async (server, route) => (await fetch(server.url + route)).json();

async function importMissingProducts(productCount) {
  const server = await startServer();
  const { total } = await getBody(server, '/products?limit=1');
  for (let first = total; first < productCount; first += IMPORT_SIZE) {
    const length = Math.min(IMPORT_SIZE, productCount - first);
    const lines = Array.from({ length }, (_, i) => JSON.stringify(buildProduct(first + i)));
    const body = new FormData();
    body.append('file', new Blob([lines.join('\n')]), 'products.jsonl');
    const headers = { authorization: `Bearer ${h.TOKEN}` };
    const response = await fetch(`${server.url}/imports`, { method: 'POST', headers, body });
    if (!response.ok) throw new Error(`POST /imports: ${await response.text()}`);
    while ((await server.getPendingCount()) > 0) await h.sleep(500);
  }
  await server.stop('SIGTERM');
}

const FACETS = 'grouped=true&facets=brand,category,tag,options,price&limit=24';
const FILTERS = ['in_stock=true', 'option=Size:M&price_min=100&price_max=700', 'brand=bosch&brand=samsung&in_stock=true'];
const splitName = (n) => pickSample(n * 13)[0].split(' ');
const buildSearchRoute = (words, n) =>
  `/search?q=${encodeURIComponent(words.join(' '))}&${FILTERS[n % FILTERS.length]}&${FACETS}`;
const dropSecondLetter = (word) => (/^[a-z]{5,}$/.test(word) ? word[0] + word.slice(2) : word);
const routeBuilders = {
  'search, first 1 to 3 words of a name': (n) => buildSearchRoute(splitName(n).slice(0, 1 + ((n >> 2) % 3)), n),
  'search, 3 words with typos': (n) => buildSearchRoute(splitName(n).slice(0, 3).map(dropSecondLetter), n),
  'search, a whole name': (n) => buildSearchRoute(splitName(n), n),
  'search, a word of every product': (n) => buildSearchRoute(['warranty'], n),
  'category page': (n) =>
    `/products?category=${encodeURIComponent(`Shop > ${pickSample(n)[1]}`)}&sort=price&${FILTERS[n % 2]}&${FACETS}`,
  'plain list': () => '/products?limit=24',
  suggestion: (n) => `/suggest?q=${encodeURIComponent(pickSample(n)[0].slice(0, 1 + (n % 12)))}`,
};

async function measureLatency(server, buildRoute) {
  const times = [];
  for (let n = 0; n < 300; n++) {
    const startTime = performance.now();
    const body = await getBody(server, buildRoute(n));
    times.push(performance.now() - startTime);
    if (!body.items) throw new Error(`${buildRoute(n)}: ${JSON.stringify(body)}`);
  }
  return [0.5, 0.99].map((q) => h.computeQuantile(times, q).toFixed(1)).join(' and ');
}

h.main(async () => {
  await importMissingProducts(Number(size));
  const startTime = performance.now();
  const server = await startServer();
  while (!(await fetch(`${server.url}/readyz`)).ok);
  console.log(`ready after ${((performance.now() - startTime) / 1000).toFixed(1)} s`);
  for (const [label, buildRoute] of Object.entries(routeBuilders)) {
    console.log(`${label}: p50 and p99 ${await measureLatency(server, buildRoute)} ms`);
  }
  const status = fs.readFileSync(`/proc/${server.child.pid}/status`, 'utf8');
  console.log(`peak resident memory ${Math.round(status.match(/VmHWM:\s*(\d+)/)[1] / 1024)} MB`);
});

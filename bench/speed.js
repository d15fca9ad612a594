// Benchmarks aftersave and peer.js in one run, each on a new MariaDB and Redis.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const renderChart = require('./chart');
const h = require('./harness');
const makePhotos = require('./photos');

const PEER = [process.execPath, path.join(__dirname, 'peer.js')];
const DESCRIPTION = 'Washed cotton with a relaxed fit, two front pockets and a ribbed hem. Machine washable at thirty degrees.';

// Returns the jobs per second of one new `work` process, measured until the queue is empty or `seconds` elapse.
// aftersave runs with its default flags, and the peer with peerWorkers, the concurrency that suits it best.
async function measureJobThroughput(command, flags, api, peerWorkers, seconds) {
  const tuning = command[0] === process.execPath ? ['--workers', `${peerWorkers}`] : [];
  const worker = await h.startService(command, 'work', [...flags, ...tuning]);
  const before = await api.getPendingCount();
  const start = performance.now();
  let remaining = before;
  while (remaining > 1 && performance.now() - start < seconds * 1000) {
    await h.sleep(remaining > 1000 ? 500 : 25);
    remaining = await api.getPendingCount();
  }
  const rate = ((before - remaining) / (performance.now() - start)) * 1000;
  await worker.stop();
  return rate;
}

async function runWithService(command, flags, body) {
  const backends = await h.startBackends();
  const api = await h.startService(command, 'serve', [...backends.flags, ...flags]);
  const figures = await body(api, backends);
  await api.stop();
  await backends.stop();
  return figures;
}

const measureSaveThroughput = (command) =>
  runWithService(command, ['--workers', '0'], async (api, backends) => {
    const script = path.join(h.createTempDirectory(), 'save.lua');
    fs.writeFileSync(script, `
      local n, headers = 0, {["Content-Type"] = "application/json", Authorization = "Bearer ${h.TOKEN}"}
      function request()
        n = n + 1
        return wrk.format("POST", "/products", headers, '{"name":"Cotton hoodie ' .. n .. '","price":"39.90","category":"Clothing > Line ' .. n % 50 .. '","description":"${DESCRIPTION}"}')
      end
      function done(s, latency) io.write(string.format("figures %f %f %d\\n", s.requests / s.duration * 1e6, latency:percentile(99) / 1e3, s.errors.status + s.errors.timeout)) end`);
    const runLoad = (seconds) => execFileSync('wrk', ['-t1', '-c64', `-d${seconds}s`, '-s', script, api.url]).toString().match(/figures (.*)/)[1].split(' ').map(Number);
    runLoad(2);
    const [saves, saveP99, errors] = runLoad(5);
    if (errors) throw new Error(`${errors} saves failed under load`);
    return { saves, saveP99, processed: await measureJobThroughput(command, backends.flags, api, 32, 8) };
  });

const measureRemoteThroughput = (command) =>
  runWithService(command, ['--workers', '0'], async (api, backends) => {
    let savedCount = 0;
    const saveProducts = async () => {
      while (savedCount < 20_000) await api.saveProduct({ name: `Cotton hoodie ${savedCount}`, category: `Clothing > Line ${savedCount++ % 50}` });
    };
    await Promise.all(Array.from({ length: 32 }, saveProducts));
    let flags = backends.flags;
    for (const port of backends.ports) {
      const proxyPort = await h.startLatencyProxy(port, 2);
      flags = flags.map((flag) => flag.replace(`127.0.0.1:${port}`, `127.0.0.1:${proxyPort}`));
    }
    return { remote: await measureJobThroughput(command, flags, api, 128, 6) };
  });

// Bytes after a JPEG's end make each upload distinct, so no result can be reused.
let uploads = 0;
const makeUnique = (photo) => Buffer.concat([photo, Buffer.from(`${uploads++}`)]);

const measurePhotoThroughput = (command, photos) =>
  runWithService(command, ['--workers', '0'], async (api, backends) => {
    for (let i = 0; i < 192; i++) await api.saveProduct({ name: `Photo ${i}`, category: 'Photos' }, makeUnique(photos[i % photos.length]));
    return { photos: await measureJobThroughput(command, backends.flags, api, 4, 20) };
  });

const measurePhotoLatency = (command, photos) =>
  runWithService(command, [], async (api) => {
    const [answered, ready] = [[], []];
    for (let i = 0; i < 48; i++) {
      const photo = makeUnique(photos[i % photos.length]);
      await h.sleep(40);
      const start = performance.now();
      const { id } = await api.saveProduct({ name: `Photo ${i}`, category: 'Photos' }, photo);
      answered.push(performance.now() - start);
      const product = await api.waitUntilProcessed(id, { everyMs: 4 });
      if (product.images[0].state !== 'ready') throw new Error(`photo ${i} is ${product.images[0].state}`);
      ready.push(performance.now() - start);
    }
    const delays = api.findLogLines('job started').filter((l) => l.kind === 'product.postprocess').map((l) => l.delay_ms);
    return { answered: h.computeQuantile(answered, 0.5), ready: h.computeQuantile(ready, 0.5), delay: h.computeQuantile(delays, 0.5) };
  });

const MEASURES = [
  ['saves', 'saves/s, 64 clients', false],
  ['saveP99', 'save p99 ms, 64 clients', true],
  ['processed', 'products without photo processed/s', false],
  ['remote', 'the same, 2 ms from MySQL and Redis', false],
  ['photos', 'photos processed/s, tuned sharp', false],
  ['usual', 'photos processed/s, sharp as documented', false],
  ['answered', 'upload to answer ms, idle', true],
  ['ready', 'upload to processed ms, idle', true],
  ['delay', 'enqueue-to-start ms, idle', true],
];

async function runRound(binary, photos) {
  const [ours, peer] = [{}, {}];
  for (const measure of [measureSaveThroughput, measureRemoteThroughput, measurePhotoThroughput, measurePhotoLatency]) {
    Object.assign(ours, await measure([binary], photos));
    Object.assign(peer, await measure(PEER, photos));
  }
  const documented = [...PEER, '--sharp', 'usual'];
  ours.usual = ours.photos;
  peer.usual = (await measurePhotoThroughput(documented, photos)).photos;
  return { ours, peer, inline: await measurePhotoLatency([...documented, '--queue', 'none'], photos) };
}

h.main(async () => {
  const [binary, photoDir] = process.argv.slice(2);
  const photos = photoDir
    ? fs.readdirSync(photoDir).map((name) => fs.readFileSync(path.join(photoDir, name))).filter((bytes) => bytes.length > 1 << 20)
    : await makePhotos();
  const rounds = [];
  while (rounds.length < Number(process.env.ROUNDS ?? 3)) rounds.push(await runRound(path.resolve(binary), photos));
  const computeMedian = (implementation, key) => h.computeQuantile(rounds.map((figures) => figures[implementation][key]), 0.5);

  console.log('| | aftersave | Node stack | Ahead | Ahead in each round |\n|---|--:|--:|--:|--:|');
  const rows = MEASURES.map(([key, label, lowerIsBetter]) => {
    const computeRatio = (ours, peer) => (lowerIsBetter ? peer / ours : ours / peer);
    const [ours, peer] = [computeMedian('ours', key), computeMedian('peer', key)];
    const each = rounds.map((figures) => computeRatio(figures.ours[key], figures.peer[key]).toFixed(2)).join(', ');
    console.log(`| ${label} | ${ours.toFixed(1)} | ${peer.toFixed(1)} | ${computeRatio(ours, peer).toFixed(2)}x | ${each} |`);
    return { label, ahead: computeRatio(ours, peer) };
  });
  console.log(`\nWith all four steps inside the request, upload to answer takes ${computeMedian('inline', 'answered').toFixed(1)} ms.`);
  if (process.env.CHART) fs.writeFileSync(process.env.CHART, renderChart(rows));
});

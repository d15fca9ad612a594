// Measures the jobs a second of a one-step job from a pipeline file, beside a BullMQ worker that makes the same call.
// Each run queues the jobs first, and then times them at the endpoint, from the first request to the last response.
// Usage: steps.js BINARY. ROUNDS sets the number of runs for each median.
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { once } = require('node:events');
const { Queue } = require('bullmq');
const Redis = require('ioredis');
const h = require('./harness');

const SECRET = `whsec_${Buffer.alloc(32, 1).toString('base64')}`;
const KIND = 'order.paid';
const ROUNDS = Number(process.env.ROUNDS ?? 3);
// A case without a concurrency uses aftersave's default, and gives BullMQ the same number.
const DEFAULT_CONCURRENCY = 64;
const CASES = [
  { latencyMs: 0, jobCount: 20_000 },
  { latencyMs: 100, jobCount: 1_500 },
  { latencyMs: 100, jobCount: 20_000, concurrency: 2048 },
];

const buildJob = (index) => ({ key: `${index}`, data: { total: '59.80', currency: 'USD', item_count: 2 } });
const BODY_END = '}}';

// The result's jobsPerSecond resolves once jobCount requests have been answered.
async function startEndpoint({ latencyMs, jobCount }) {
  const { promise: jobsPerSecond, resolve } = Promise.withResolvers();
  let startTime;
  let responseCount = 0;
  const respond = (socket) => {
    socket.write('HTTP/1.1 204 No Content\r\n\r\n');
    if (++responseCount === jobCount) resolve((1000 * jobCount) / (performance.now() - startTime));
  };
  // node:http would take a quarter of the machine. Each request is the only one on its socket, and ends with BODY_END.
  const server = net.createServer({ noDelay: true }, (socket) => {
    let received = '';
    socket.setEncoding('latin1').on('error', () => socket.destroy());
    socket.on('data', (chunk) => {
      received += chunk;
      if (!received.endsWith(BODY_END)) return;
      received = '';
      startTime ??= performance.now();
      if (latencyMs) setTimeout(respond, latencyMs, socket);
      else respond(socket);
    });
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/invoice`, jobsPerSecond, stop: () => server.close() };
}

async function measureAftersave(binary, backendFlags, testCase) {
  const endpoint = await startEndpoint(testCase);
  const pipelinePath = path.join(h.createTempDirectory(), 'pipeline.toml');
  const limit = testCase.concurrency ? `, concurrency = ${testCase.concurrency}` : '';
  const step = `{ name = "invoice", url = "${endpoint.url}"${limit} }`;
  fs.writeFileSync(pipelinePath, `secret = "${SECRET}"\n[[job]]\nname = "${KIND}"\nstep = [${step}]\n`);
  const service = await h.startService([binary], 'serve', [...backendFlags, '--pipeline', pipelinePath]);
  await service.sendRequest('POST', `/queues/${KIND}/pause`);
  let nextIndex = 0;
  const submitJobs = async () => {
    while (nextIndex < testCase.jobCount) {
      const { status } = await service.sendRequest('POST', '/jobs', { kind: KIND, ...buildJob(nextIndex++) });
      if (status !== 202) throw new Error(`POST /jobs responded with ${status}`);
    }
  };
  await Promise.all(Array.from({ length: 64 }, submitJobs));
  await service.sendRequest('POST', `/queues/${KIND}/resume`);
  const jobsPerSecond = await endpoint.jobsPerSecond;
  await h.waitUntil('empty queue', async () => (await service.getPendingCount()) === 0);
  await service.stop('SIGTERM');
  endpoint.stop();
  return jobsPerSecond;
}

async function measureBullMQ(redisUrl, testCase) {
  const endpoint = await startEndpoint(testCase);
  const connection = new Redis(redisUrl);
  const queue = new Queue('orders', { connection, defaultJobOptions: { removeOnComplete: true } });
  await queue.addBulk(Array.from({ length: testCase.jobCount }, (_, index) => ({ name: KIND, data: buildJob(index) })));
  const concurrency = `${testCase.concurrency ?? DEFAULT_CONCURRENCY}`;
  const worker = h.startProcess(['node', path.join(__dirname, 'steps-peer.js'), redisUrl, endpoint.url, SECRET, concurrency]);
  const jobsPerSecond = await endpoint.jobsPerSecond;
  await h.waitUntil('empty queue', async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0);
  await worker.stop();
  connection.disconnect();
  endpoint.stop();
  return jobsPerSecond;
}

h.main(async () => {
  const binary = path.resolve(process.argv[2]);
  const backends = await h.startBackends();
  const redisUrl = backends.flags[backends.flags.indexOf('--redis') + 1];
  for (const testCase of CASES) {
    const ours = [];
    const peer = [];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await measureAftersave(binary, backends.flags, testCase));
      peer.push(await measureBullMQ(redisUrl, testCase));
    }
    const [ourMedian, peerMedian] = [ours, peer].map((values) => Math.round(h.computeQuantile(values, 0.5)));
    console.log(
      `endpoint ${testCase.latencyMs} ms, concurrency ${testCase.concurrency ?? DEFAULT_CONCURRENCY}: ` +
        `aftersave ${ourMedian} jobs/s, BullMQ ${peerMedian} jobs/s, ratio ${(ourMedian / peerMedian).toFixed(2)}`,
    );
  }
});

// The BullMQ worker that steps.js compares with: it signs and posts the same body, and logs the same two lines.
// It uses node:http with keep-alive, which costs less CPU than fetch.
// Usage: steps-peer.js REDIS_URL ENDPOINT_URL SECRET CONCURRENCY
const { createHmac } = require('node:crypto');
const http = require('node:http');
const { Worker } = require('bullmq');
const Redis = require('ioredis');
const log = require('pino')();

const [redisUrl, endpointUrl, secret, concurrency] = process.argv.slice(2);
const signingKey = Buffer.from(secret.replace('whsec_', ''), 'base64');
const agent = new http.Agent({ keepAlive: true, maxFreeSockets: Number(concurrency) });

function postSigned(messageId, body) {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac('sha256', signingKey).update(`${messageId}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    'webhook-id': messageId,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
  return new Promise((resolve, reject) => {
    const request = http.request(endpointUrl, { method: 'POST', agent, headers }, (response) => {
      response.resume().on('end', response.statusCode < 300 ? resolve : () => reject(new Error(response.statusMessage)));
    });
    request.on('error', reject).end(body);
  });
}

async function runJob({ id, name: kind, data: { key, data }, timestamp, attemptsStarted: attempt }) {
  log.info({ kind, job_id: id, delay_ms: Date.now() - timestamp }, 'job started');
  await postSigned(`msg_${id}`, JSON.stringify({ kind, step: 'invoice', key, attempt, data }));
  log.info({ kind, job_id: id, total_ms: Date.now() - timestamp }, 'job finished');
}

const connection = new Redis(redisUrl, { maxRetriesPerRequest: null, enableAutoPipelining: true });
new Worker('orders', runJob, { connection, concurrency: Number(concurrency) });

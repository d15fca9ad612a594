// Search beside Meilisearch and a tuned OpenSearch, on the same 37,000 real names: nDCG@10 and time for each query.
// English queries are PriceRunner's names of products, and the right answers are the merchants' offers that it files
// under each. Korean queries are made from a product's own name, which is the one right answer.
// Usage: AFTERSAVE_SAMPLES=DIR node bench/search.js BINARY [QUERY_FILE SEED]. It installs the peers with micromamba.
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const h = require('./harness');
const { startMeilisearch, startOpenSearch } = require('./engines');

const catalog = path.join(process.env.AFTERSAVE_SAMPLES, 'catalog');
const readLines = (file) => fs.readFileSync(path.resolve(catalog, file), 'utf8').trimEnd().split('\n');
const english = readLines('en_products_with_category.tsv')
  .slice(1)
  .map((line) => line.split('\t'));
const products = [...english, ...readLines('ko_product_names.txt').map((name) => [name, '음료'])].map(
  ([name, category], i) => ({ id: i + 1, name: name.trim().slice(0, 255), category: category.trim() }),
);

function buildQuerySets(file, seed) {
  const pickRandom = (list) => list[Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * list.length)];
  const listIndexes = (text) => [...text].map((_, i) => i);
  const originalQueries = readLines(file)
    .slice(1)
    .map((line) => line.split('\t'))
    .map(([q, rows]) => ({ q, expected: rows.split(' ').map(Number) }));
  const transformQueries = (cases, change) => cases.map((c) => ({ ...c, q: change(c.q) })).filter((c) => c.q);

  function insertTypo(q) {
    const word = pickRandom(q.match(/\b[A-Za-z]{5,}\b/g) ?? []);
    if (!word) return null;
    const i = pickRandom(listIndexes(word).slice(1, -1));
    const [head, a, b, tail] = [word.slice(0, i), word[i], word[i + 1], word.slice(i + 2)];
    return q.replace(word, head + pickRandom([b, b + a, a + a + b, pickRandom([...'aeiou']) + b]) + tail);
  }
  // The model code is what a shopper is typing when they stop: keep the query up to three quarters of it.
  const truncateModelCode = (q) =>
    q
      .match(/^(.*?\b)((?=\w*\d)(?=\w*[A-Za-z])\w{8,})/)
      ?.slice(1)
      .map((part, i) => (i ? part.slice(0, Math.ceil(part.length * 0.75)) : part))
      .join('');
  // Another vowel in one syllable.
  function replaceVowel(q) {
    const i = pickRandom(listIndexes(q).filter((at) => at > 0 && /[가-힣]/.test(q[at])));
    const code = q.charCodeAt(i) - 0xac00,
      vowel = Math.floor(code / 28) % 21;
    return (
      q.slice(0, i) + String.fromCharCode(0xac00 + code + 28 * (vowel % 2 || vowel === 20 ? -1 : 1)) + q.slice(i + 1)
    );
  }
  const removeSpaces = (name) => name.replace(/\s/g, '');
  const korean = products.slice(english.length);
  const koreanQueries = Array.from(
    { length: 300 },
    () => pickRandom(korean.filter((p) => /^[가-힣]{2,}( [가-힣]{2,})+$/.test(p.name))).name,
  ).map((q) => ({ q, expected: korean.filter((p) => removeSpaces(p.name) === removeSpaces(q)).map((p) => p.id) }));
  return {
    'English, as written': originalQueries,
    'English, one typo': transformQueries(originalQueries, insertTypo),
    'English, code half typed': transformQueries(originalQueries, truncateModelCode),
    'Korean, reordered, no spaces': transformQueries(koreanQueries, (q) => q.split(' ').reverse().join('')),
    'Korean, one vowel wrong': transformQueries(koreanQueries, replaceVowel),
    'Korean, one word too many': transformQueries(
      koreanQueries,
      (q) => `${pickRandom(['맛있는', '할인', '대용량', '추천'])} ${q}`,
    ),
  };
}

async function startAftersaveEngine(binary) {
  const api = await h.startService([path.resolve(binary)], 'serve', ['--data', h.createTempDirectory()]);
  const form = new FormData();
  form.append(
    'file',
    new Blob([products.map(({ id, ...fields }) => JSON.stringify({ external_id: `${id}`, ...fields })).join('\n')]),
    'products.jsonl',
  );
  return {
    stop: api.stop,
    async load() {
      await fetch(`${api.url}/imports`, { method: 'POST', headers: { authorization: `Bearer ${h.TOKEN}` }, body: form });
      await h.waitUntil('end of the import', async () => (await api.getPendingCount()) === 0, { seconds: 120 });
    },
    search: async (q) =>
      (await (await fetch(`${api.url}/search?limit=10&q=${encodeURIComponent(q)}`)).json()).items.map((p) =>
        Number(p.external_id),
      ),
  };
}

async function startMeilisearchEngine() {
  const { address, call, stop } = await startMeilisearch();
  await call('PATCH', '/indexes/p/settings', { searchableAttributes: ['name', 'category'] });
  return {
    stop,
    async load() {
      const { taskUid } = await call('POST', '/indexes/p/documents?primaryKey=id', products);
      await h.waitUntil(
        'Meilisearch task',
        async () => (await call('GET', `/tasks/${taskUid}`)).status === 'succeeded',
        { seconds: 120 },
      );
    },
    // A new connection for each query: on a kept one, this build's replies wait 40 ms for a TCP acknowledgement.
    async search(q) {
      const response = await new Promise((resolve) =>
        http.get(`http://${address}/indexes/p/search?limit=10&q=${encodeURIComponent(q)}`, { agent: false }, resolve),
      );
      return JSON.parse(Buffer.concat(await response.toArray())).hits.map((p) => p.id);
    },
  };
}

// BM25 over whole words (fuzzy, the last one as a prefix), and over their letter and digit parts and Hangul pairs.
async function startOpenSearchEngine() {
  const { call, stop } = await startOpenSearch();
  const parts = { tokenizer: 'standard', filter: ['word_delimiter', 'lowercase'] };
  await call('PUT', '/p', {
    settings: { number_of_replicas: 0, analysis: { analyzer: { parts } } },
    mappings: {
      properties: {
        name: {
          type: 'text',
          fields: { parts: { type: 'text', analyzer: 'parts' }, pairs: { type: 'text', analyzer: 'cjk' } },
        },
      },
    },
  });
  const should = (q) => [
    { match: { 'name.parts': q } },
    { match: { 'name.pairs': q } },
    { match_bool_prefix: { name: { query: q, fuzziness: 'AUTO:5,9', prefix_length: 1 } } },
  ];
  return {
    stop,
    load: () =>
      call(
        'POST',
        '/p/_bulk?refresh=true',
        products.map((p) => `{"index":{"_id":${p.id}}}\n${JSON.stringify(p)}\n`).join(''),
      ),
    search: async (q) =>
      (await call('POST', '/p/_search', { size: 10, query: { bool: { should: should(q) } } })).hits.hits.map((hit) =>
        Number(hit._id),
      ),
  };
}

const computeDcg = (ranks) => ranks.reduce((sum, isRelevant, i) => sum + isRelevant / Math.log2(i + 2), 0);
const computeNdcg = (found, expected) =>
  computeDcg(found.map((id) => expected.includes(id))) / computeDcg(expected.slice(0, 10).map(() => true));

async function measureEngine(engine, sets) {
  const [metrics, times, start] = [{}, [], performance.now()];
  await engine.load();
  const loadSeconds = (performance.now() - start) / 1000;
  for (const p of products.slice(0, 1500)) await engine.search(p.name.slice(0, 30)); // warms a JVM
  for (const [name, cases] of Object.entries(sets)) {
    metrics[name] = 0;
    for (const { q, expected } of cases) {
      const queryStart = performance.now();
      const found = await engine.search(q);
      times.push(performance.now() - queryStart);
      metrics[name] += computeNdcg(found, expected) / cases.length;
    }
  }
  await engine.stop();
  return {
    ...metrics,
    'query p50 ms': h.computeQuantile(times, 0.5),
    'query p99 ms': h.computeQuantile(times, 0.99),
    'load s': loadSeconds,
  };
}

h.main(async () => {
  const [binary, file = 'en_queries.tsv', seed = '1'] = process.argv.slice(2);
  const sets = buildQuerySets(file, Number(seed));
  const results = [];
  for (const start of [() => startAftersaveEngine(binary), startMeilisearchEngine, startOpenSearchEngine])
    results.push(await measureEngine(await start(), sets));

  console.log(`${''.padEnd(30)}   aftersave Meilisearch  OpenSearch`);
  for (const name of Object.keys(results[0])) {
    const cells = results.map((metrics) => metrics[name].toFixed(name in sets ? 3 : 1).padStart(12));
    console.log(name.padEnd(30) + cells.join(''));
  }
});

-- +goose Up
CREATE TABLE aftersave_settings (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE aftersave_categories (
  id       INTEGER PRIMARY KEY,
  path     TEXT NOT NULL,
  path_key BLOB NOT NULL UNIQUE,
  direct   INTEGER NOT NULL DEFAULT 0,
  total    INTEGER NOT NULL DEFAULT 0
);

-- AUTOINCREMENT, so that a deleted product's id is never given to another.
CREATE TABLE aftersave_products (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  version     INTEGER NOT NULL,
  external_id TEXT,
  sku         TEXT NOT NULL,
  name        TEXT NOT NULL,
  price       TEXT,
  price_order INTEGER NOT NULL,
  stock       INTEGER,
  category_id INTEGER NOT NULL,
  published   INTEGER NOT NULL,
  announced   INTEGER NOT NULL,
  image_count INTEGER NOT NULL,
  popularity  INTEGER NOT NULL DEFAULT 0,
  created_at  INTEGER NOT NULL,
  updated_at  INTEGER NOT NULL,
  tags        TEXT NOT NULL,
  description TEXT NOT NULL,
  attributes  TEXT NOT NULL
);
CREATE UNIQUE INDEX aftersave_products_by_external_id ON aftersave_products (external_id) WHERE external_id IS NOT NULL;
CREATE INDEX aftersave_products_by_sku ON aftersave_products (sku);
CREATE INDEX aftersave_products_by_category ON aftersave_products (published, category_id, id, price_order, popularity);
CREATE INDEX aftersave_products_by_age ON aftersave_products (published, id, category_id);
CREATE INDEX aftersave_products_by_price ON aftersave_products (published, price_order, id, category_id);
CREATE INDEX aftersave_products_by_popularity ON aftersave_products (published, popularity, id, category_id);

CREATE TABLE aftersave_images (
  id         TEXT PRIMARY KEY,
  product_id INTEGER NOT NULL,
  position   INTEGER NOT NULL,
  state      TEXT NOT NULL,
  error      TEXT NOT NULL,
  source_url TEXT NOT NULL,
  mime       TEXT NOT NULL,
  digest     TEXT NOT NULL DEFAULT '',
  rendition  TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX aftersave_images_by_product ON aftersave_images (product_id);

CREATE TABLE aftersave_events (
  product_id INTEGER NOT NULL,
  version    INTEGER NOT NULL,
  types      INTEGER NOT NULL,
  old_price  TEXT,
  last_state TEXT,
  saved_at   INTEGER NOT NULL,
  PRIMARY KEY (product_id, version)
) WITHOUT ROWID;

CREATE TABLE aftersave_idempotency_keys (
  name        TEXT PRIMARY KEY,
  fingerprint TEXT NOT NULL,
  product_id  INTEGER NOT NULL,
  created_at  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX aftersave_idempotency_keys_by_age ON aftersave_idempotency_keys (created_at);

CREATE TABLE aftersave_jobs (
  id          INTEGER PRIMARY KEY,
  kind        TEXT NOT NULL,
  priority    INTEGER NOT NULL,
  source      TEXT NOT NULL,
  request_id  TEXT NOT NULL,
  external_id TEXT NOT NULL,
  enqueued_at INTEGER NOT NULL,
  due_at      INTEGER NOT NULL,
  generation  INTEGER NOT NULL DEFAULT 1,
  attempt     INTEGER NOT NULL DEFAULT 0,
  crashes     INTEGER NOT NULL DEFAULT 0,
  lease       INTEGER NOT NULL DEFAULT 0,
  lease_until INTEGER NOT NULL DEFAULT 0,
  step        TEXT NOT NULL DEFAULT '',
  timeline    TEXT NOT NULL DEFAULT '',
  error       TEXT NOT NULL DEFAULT ''
);
CREATE INDEX aftersave_jobs_by_due ON aftersave_jobs (kind, priority, due_at);

CREATE TABLE aftersave_job_timelines (
  id       INTEGER PRIMARY KEY,
  timeline TEXT NOT NULL
);

CREATE TABLE aftersave_job_pauses (
  kind TEXT PRIMARY KEY
) WITHOUT ROWID;

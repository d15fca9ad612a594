-- +goose Up
CREATE TABLE aftersave_step_payloads (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  kind       TEXT NOT NULL,
  job_key    TEXT NOT NULL,
  key_hash   INTEGER NOT NULL,
  data       TEXT NOT NULL,
  source     TEXT NOT NULL,
  request_id TEXT NOT NULL,
  due_at     INTEGER NOT NULL,
  mergeable  INTEGER NOT NULL
);
CREATE INDEX aftersave_step_payloads_by_key ON aftersave_step_payloads (key_hash);

CREATE TABLE aftersave_step_keys (
  key_hash   INTEGER PRIMARY KEY,
  payload_id INTEGER NOT NULL
);

CREATE TABLE aftersave_step_limits (
  name         TEXT NOT NULL PRIMARY KEY,
  next_call_at INTEGER NOT NULL,
  permits      TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE aftersave_step_declarations (
  process_id INTEGER PRIMARY KEY,
  content    TEXT NOT NULL,
  expires_at INTEGER NOT NULL
);

CREATE TABLE aftersave_step_rebuilds (
  product_id   INTEGER NOT NULL,
  step         TEXT NOT NULL,
  requested_at INTEGER NOT NULL,
  PRIMARY KEY (product_id, step)
) WITHOUT ROWID;

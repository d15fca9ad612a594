-- +goose Up
CREATE TABLE aftersave_imports (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  state      TEXT NOT NULL,
  dry_run    INTEGER NOT NULL,
  started_at INTEGER NOT NULL,
  next_chunk INTEGER NOT NULL DEFAULT 0,
  chunks     INTEGER NOT NULL DEFAULT 0,
  created    INTEGER NOT NULL DEFAULT 0,
  updated    INTEGER NOT NULL DEFAULT 0,
  unchanged  INTEGER NOT NULL DEFAULT 0,
  refused    INTEGER NOT NULL DEFAULT 0,
  failure    TEXT NOT NULL,
  summary    TEXT NOT NULL
);
CREATE INDEX aftersave_imports_by_state ON aftersave_imports (state, started_at);

CREATE TABLE aftersave_import_chunks (
  import_id INTEGER NOT NULL,
  chunk     INTEGER NOT NULL,
  content   BLOB,
  PRIMARY KEY (import_id, chunk)
);

CREATE TABLE aftersave_import_errors (
  import_id INTEGER NOT NULL,
  chunk     INTEGER NOT NULL,
  errors    TEXT NOT NULL,
  PRIMARY KEY (import_id, chunk)
);

-- +goose Up
CREATE TABLE aftersave_search_entries (
  product_id INTEGER PRIMARY KEY,
  version    INTEGER NOT NULL,
  suggested  TEXT NOT NULL,
  terms      BLOB NOT NULL
);

CREATE TABLE aftersave_search_changes (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  block      INTEGER NOT NULL,
  offsets    BLOB NOT NULL,
  buckets    BLOB NOT NULL,
  term_bytes INTEGER NOT NULL
);

CREATE TABLE aftersave_search_postings (
  bucket   INTEGER NOT NULL,
  block    INTEGER NOT NULL,
  postings BLOB NOT NULL,
  PRIMARY KEY (bucket, block)
);

CREATE TABLE aftersave_suggestions (
  segment INTEGER NOT NULL,
  member  BLOB NOT NULL,
  PRIMARY KEY (segment, member)
) WITHOUT ROWID;

CREATE TABLE aftersave_interest (
  product_id INTEGER NOT NULL,
  day        INTEGER NOT NULL,
  points     INTEGER NOT NULL,
  unranked   INTEGER NOT NULL,
  PRIMARY KEY (product_id, day)
) WITHOUT ROWID;
CREATE INDEX aftersave_interest_unranked ON aftersave_interest (unranked);

-- +goose Up
CREATE TABLE aftersave_locations (
  fingerprint      TEXT NOT NULL PRIMARY KEY,
  is_server        INTEGER NOT NULL,
  instance         TEXT NOT NULL,
  outbound_enabled INTEGER NOT NULL,
  seen_at          INTEGER NOT NULL
) WITHOUT ROWID;

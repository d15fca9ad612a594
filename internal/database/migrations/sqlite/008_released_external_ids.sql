-- +goose Up
CREATE TABLE aftersave_released_external_ids (
  external_id TEXT PRIMARY KEY,
  version     INTEGER NOT NULL
) WITHOUT ROWID;

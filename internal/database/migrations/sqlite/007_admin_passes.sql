-- +goose Up
CREATE TABLE aftersave_admin_passes (
  digest     BLOB NOT NULL PRIMARY KEY,
  expires_at INTEGER NOT NULL
) WITHOUT ROWID;

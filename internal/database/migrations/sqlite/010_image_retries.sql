-- +goose Up
ALTER TABLE aftersave_images ADD COLUMN replaced_by TEXT NOT NULL DEFAULT '';
ALTER TABLE aftersave_images ADD COLUMN retry_after INTEGER NOT NULL DEFAULT 0;
ALTER TABLE aftersave_images ADD COLUMN retry_until INTEGER NOT NULL DEFAULT 0;

CREATE TABLE aftersave_image_tombstones (
  image_id   TEXT PRIMARY KEY,
  deleted_at INTEGER NOT NULL
) WITHOUT ROWID;

-- +goose Up
CREATE TABLE aftersave_image_decodes (
  image_id   TEXT PRIMARY KEY,
  unfinished INTEGER NOT NULL
) WITHOUT ROWID;

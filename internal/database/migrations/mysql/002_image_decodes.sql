-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_image_decodes (
  image_id   VARCHAR(32) NOT NULL PRIMARY KEY,
  unfinished INT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

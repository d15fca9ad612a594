-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_locations (
  fingerprint      VARCHAR(32) NOT NULL PRIMARY KEY,
  is_server        TINYINT NOT NULL,
  instance         VARCHAR(32) NOT NULL,
  outbound_enabled TINYINT NOT NULL,
  seen_at          BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

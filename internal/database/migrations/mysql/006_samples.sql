-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_samples (
  seconds  INT NOT NULL,
  taken_at BIGINT NOT NULL,
  process  BIGINT NOT NULL,
  sample   MEDIUMTEXT NOT NULL,
  PRIMARY KEY (seconds, taken_at, process)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

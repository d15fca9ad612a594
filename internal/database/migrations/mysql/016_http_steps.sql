-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_step_payloads (
  id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  kind       VARCHAR(63) NOT NULL,
  job_key    VARCHAR(255) NOT NULL,
  key_hash   BIGINT NOT NULL,
  data       MEDIUMTEXT NOT NULL,
  source     VARCHAR(16) NOT NULL,
  request_id VARCHAR(128) NOT NULL,
  due_at     BIGINT NOT NULL,
  mergeable  TINYINT NOT NULL,
  KEY aftersave_step_payloads_by_key (key_hash, id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_step_keys (
  key_hash   BIGINT NOT NULL PRIMARY KEY,
  payload_id BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS aftersave_step_limits (
  name         VARCHAR(127) NOT NULL PRIMARY KEY,
  next_call_at BIGINT NOT NULL,
  permits      MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_step_declarations (
  process_id BIGINT NOT NULL PRIMARY KEY,
  content    MEDIUMTEXT NOT NULL,
  expires_at BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_step_rebuilds (
  product_id   BIGINT NOT NULL,
  step         VARCHAR(63) NOT NULL,
  requested_at BIGINT NOT NULL,
  PRIMARY KEY (product_id, step)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

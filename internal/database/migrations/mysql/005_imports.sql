-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_imports (
  id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  state      VARCHAR(8) NOT NULL,
  dry_run    TINYINT NOT NULL,
  started_at BIGINT NOT NULL,
  next_chunk INT NOT NULL DEFAULT 0,
  chunks     INT NOT NULL DEFAULT 0,
  created    INT NOT NULL DEFAULT 0,
  updated    INT NOT NULL DEFAULT 0,
  unchanged  INT NOT NULL DEFAULT 0,
  refused    INT NOT NULL DEFAULT 0,
  failure    TEXT NOT NULL,
  summary    MEDIUMTEXT NOT NULL,
  KEY aftersave_imports_by_state (state, started_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_import_chunks (
  import_id BIGINT NOT NULL,
  chunk     INT NOT NULL,
  content   MEDIUMBLOB,
  PRIMARY KEY (import_id, chunk)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS aftersave_import_errors (
  import_id BIGINT NOT NULL,
  chunk     INT NOT NULL,
  errors    MEDIUMTEXT NOT NULL,
  PRIMARY KEY (import_id, chunk)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

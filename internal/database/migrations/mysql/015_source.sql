-- +goose NO TRANSACTION
-- +goose Up
-- The shop inserts into this table. It has no unique key but the generated id, so that an INSERT never waits, and
-- it accepts NULL, so that a trigger cannot fail the shop's write. The values of queue are those of outbox.Queue.
CREATE TABLE IF NOT EXISTS aftersave_outbox (
  id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  record_key VARCHAR(1024),
  group_key  VARCHAR(1024),
  old_key    VARCHAR(1024),
  kind       VARCHAR(255),
  data       MEDIUMTEXT,
  notify     TINYINT DEFAULT 1,
  actor      VARCHAR(1024),
  request_id VARCHAR(1024),
  created_at DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
  error      TEXT,
  queue      TINYINT AS (IF(error IS NOT NULL, 2, COALESCE(CHAR_LENGTH(kind), 0) > 0)) STORED,
  KEY aftersave_outbox_by_queue (queue, id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_source_state (
  id                    TINYINT NOT NULL PRIMARY KEY,
  revision              BIGINT NOT NULL DEFAULT 0,
  writer                BIGINT NOT NULL DEFAULT 0,
  state                 TEXT NOT NULL,
  last_request          BIGINT NOT NULL DEFAULT 0,
  allow_deletes_request BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
INSERT INTO aftersave_source_state (id, state) VALUES (1, '{}') ON DUPLICATE KEY UPDATE id = id;

CREATE TABLE IF NOT EXISTS aftersave_source_digests (
  product_id BIGINT NOT NULL PRIMARY KEY,
  version    BIGINT NOT NULL,
  digest     BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS aftersave_source_rejections (
  record_key  VARBINARY(1024) NOT NULL PRIMARY KEY,
  group_key   VARBINARY(1024) NOT NULL,
  errors      MEDIUMTEXT NOT NULL,
  rejected_at BIGINT NOT NULL,
  KEY aftersave_source_rejections_by_group (group_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

-- These columns find the record of the deletion from which a returning key is restored.
SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_released_external_ids' AND column_name = 'product_id'),
  'DO 0',
  'ALTER TABLE aftersave_released_external_ids
    ADD COLUMN product_id BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN announced TINYINT NOT NULL DEFAULT 0');
PREPARE migration FROM @statement;
EXECUTE migration;
DEALLOCATE PREPARE migration;

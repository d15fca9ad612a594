-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_changes (
  product_id        BIGINT NOT NULL,
  version           BIGINT NOT NULL,
  saved_at          BIGINT NOT NULL,
  silent            TINYINT NOT NULL,
  first_publication TINYINT NOT NULL,
  previous          MEDIUMTEXT NOT NULL,
  last_state        MEDIUMTEXT,
  PRIMARY KEY (product_id, version)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- A repeated run finds the table dropped.
CREATE TABLE IF NOT EXISTS aftersave_events (
  product_id BIGINT, version BIGINT, types SMALLINT, old_price VARCHAR(24), last_state MEDIUMTEXT, saved_at BIGINT,
  PRIMARY KEY (product_id, version)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
REPLACE INTO aftersave_changes (product_id, version, saved_at, silent, first_publication, previous, last_state)
  SELECT product_id, version, saved_at, 0, types & 1,
    JSON_OBJECT('status', IF(types & 1, 'draft', NULL), 'stock', IF(types & 2, '0', NULL), 'price', old_price),
    last_state
  FROM aftersave_events;
DROP TABLE aftersave_events;

CREATE TABLE IF NOT EXISTS aftersave_change_cursors (
  product_id BIGINT NOT NULL PRIMARY KEY,
  state      TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_notices' AND column_name = 'origin_id'),
  'DO 0',
  'ALTER TABLE aftersave_notices
    ADD COLUMN sequence BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN origin_id BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN superseded TINYINT NOT NULL DEFAULT 0,
    ADD COLUMN seen_from BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN seen_until BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN body_size INT NOT NULL DEFAULT 0,
    ADD KEY aftersave_notices_by_product (product_id, type)');
PREPARE migration FROM @statement;
EXECUTE migration;
UPDATE aftersave_notices SET body_size = OCTET_LENGTH(body) WHERE body_size = 0;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_deliveries' AND column_name = 'mailed_price'),
  'DO 0',
  'ALTER TABLE aftersave_deliveries
    ADD COLUMN mailed_price VARCHAR(24) NOT NULL DEFAULT ''''');
PREPARE migration FROM @statement;
EXECUTE migration;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_recipients' AND column_name = 'retired_secrets'),
  'DO 0',
  'ALTER TABLE aftersave_recipients
    ADD COLUMN retired_secrets VARCHAR(2000) NOT NULL DEFAULT ''''');
PREPARE migration FROM @statement;
EXECUTE migration;
DEALLOCATE PREPARE migration;

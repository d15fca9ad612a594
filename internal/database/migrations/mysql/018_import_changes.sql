-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_imports' AND column_name = 'kept_stock'),
  'DO 0',
  'ALTER TABLE aftersave_imports
    MODIFY COLUMN state VARCHAR(16) NOT NULL,
    ADD COLUMN kept_stock INT NOT NULL DEFAULT 0,
    ADD COLUMN kept_stock_row INT NOT NULL DEFAULT 0,
    ADD COLUMN undone_chunks INT NOT NULL DEFAULT 0,
    ADD COLUMN reverted INT NOT NULL DEFAULT 0,
    ADD COLUMN kept INT NOT NULL DEFAULT 0');
PREPARE migration FROM @statement;
EXECUTE migration;

CREATE TABLE IF NOT EXISTS aftersave_import_changes (
  import_id BIGINT NOT NULL,
  chunk     INT NOT NULL,
  content   LONGBLOB NOT NULL,
  PRIMARY KEY (import_id, chunk)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_import_files (
  import_id BIGINT NOT NULL,
  chunk     INT NOT NULL,
  content   MEDIUMBLOB NOT NULL,
  PRIMARY KEY (import_id, chunk)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.statistics
    WHERE table_schema = DATABASE() AND index_name = 'aftersave_import_origins_by_product'),
  'DO 0',
  'ALTER TABLE aftersave_import_origins ADD KEY aftersave_import_origins_by_product (product_id)');
PREPARE migration FROM @statement;
EXECUTE migration;
DEALLOCATE PREPARE migration;

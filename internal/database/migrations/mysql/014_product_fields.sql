-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_products' AND column_name = 'group_id'),
  'DO 0',
  'ALTER TABLE aftersave_products
    ADD COLUMN group_id VARCHAR(255),
    ADD COLUMN sale_ends_at BIGINT,
    ADD COLUMN packed_fields MEDIUMTEXT,
    ADD COLUMN translations MEDIUMTEXT,
    ADD KEY aftersave_products_by_group (group_id, published, category_id),
    ADD KEY aftersave_products_by_sale_end (sale_ends_at)');
PREPARE migration FROM @statement;
EXECUTE migration;

CREATE TABLE IF NOT EXISTS aftersave_product_categories (
  product_id  BIGINT NOT NULL,
  category_id BIGINT NOT NULL,
  PRIMARY KEY (product_id, category_id),
  KEY aftersave_product_categories_by_category (category_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_categories' AND column_name = 'group_count'),
  'DO 0',
  'ALTER TABLE aftersave_categories
    ADD COLUMN group_count BIGINT NOT NULL DEFAULT 0');
PREPARE migration FROM @statement;
EXECUTE migration;
UPDATE aftersave_categories SET group_count = total;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_images' AND column_name = 'alt'),
  'DO 0',
  'ALTER TABLE aftersave_images
    ADD COLUMN alt VARCHAR(512) NOT NULL DEFAULT '''',
    ADD COLUMN source_path VARCHAR(2048) NOT NULL DEFAULT ''''');
PREPARE migration FROM @statement;
EXECUTE migration;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_changes' AND column_name = 'outcome'),
  'DO 0',
  'ALTER TABLE aftersave_changes
    ADD COLUMN outcome TINYINT NOT NULL DEFAULT 2,
    ADD COLUMN notifiable TINYINT NOT NULL DEFAULT 1,
    ADD COLUMN skip_steps TINYINT NOT NULL DEFAULT 0,
    ADD COLUMN source VARCHAR(16) NOT NULL DEFAULT ''api'',
    ADD COLUMN actor VARCHAR(255) NOT NULL DEFAULT ''''');
PREPARE migration FROM @statement;
EXECUTE migration;
UPDATE aftersave_changes SET outcome = 4 WHERE last_state IS NOT NULL;

SET @statement = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'aftersave_change_cursors' AND column_name = 'consumer'),
  'DO 0',
  'ALTER TABLE aftersave_change_cursors
    ADD COLUMN consumer VARCHAR(63) NOT NULL DEFAULT ''notify'' AFTER product_id,
    ADD COLUMN version BIGINT NOT NULL DEFAULT 0 AFTER consumer,
    DROP PRIMARY KEY,
    ADD PRIMARY KEY (product_id, consumer)');
PREPARE migration FROM @statement;
EXECUTE migration;
DEALLOCATE PREPARE migration;

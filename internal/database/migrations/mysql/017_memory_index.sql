-- +goose NO TRANSACTION
-- +goose Up
DROP TABLE IF EXISTS aftersave_search_postings;
DROP TABLE IF EXISTS aftersave_search_changes;
DELETE FROM aftersave_jobs WHERE kind = 'search.merge';

-- +goose StatementBegin
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.statistics WHERE table_schema = DATABASE()
          AND table_name = 'aftersave_products' AND index_name = 'aftersave_products_by_price'),
  'ALTER TABLE aftersave_products DROP KEY aftersave_products_by_price, DROP KEY aftersave_products_by_age',
  'DO 0');
PREPARE alter_table FROM @statement;
EXECUTE alter_table;
DEALLOCATE PREPARE alter_table;
-- +goose StatementEnd

-- serve analyses each product whose document is empty, and enqueues the jobs that store the result.
-- +goose StatementBegin
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE()
          AND table_name = 'aftersave_search_entries' AND column_name = 'document'),
  'DO 0',
  'ALTER TABLE aftersave_search_entries
     DROP COLUMN terms,
     MODIFY suggested MEDIUMTEXT NOT NULL,
     ADD COLUMN document LONGBLOB NOT NULL');
PREPARE alter_table FROM @statement;
EXECUTE alter_table;
DEALLOCATE PREPARE alter_table;
-- +goose StatementEnd

CREATE TABLE IF NOT EXISTS aftersave_update_log (
  id          BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  created_at  BIGINT NOT NULL,
  product_ids MEDIUMBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
-- The log is never empty, so that every cursor has a row as its position.
INSERT IGNORE INTO aftersave_update_log (id, created_at, product_ids) VALUES (1, 0, '');

CREATE TABLE IF NOT EXISTS aftersave_synonyms (
  id    TINYINT NOT NULL PRIMARY KEY,
  items MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- +goose StatementBegin
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE()
          AND table_name = 'aftersave_subscriptions' AND column_name = 'group_id'),
  'DO 0',
  'ALTER TABLE aftersave_subscriptions ADD COLUMN group_id VARCHAR(255) NOT NULL DEFAULT ''''');
PREPARE alter_table FROM @statement;
EXECUTE alter_table;
DEALLOCATE PREPARE alter_table;
-- +goose StatementEnd

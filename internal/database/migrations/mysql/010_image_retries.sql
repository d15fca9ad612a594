-- +goose NO TRANSACTION
-- +goose Up
-- +goose StatementBegin
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns
          WHERE table_schema = DATABASE() AND table_name = 'aftersave_images' AND column_name = 'replaced_by'),
  'DO 0',
  'ALTER TABLE aftersave_images
     ADD COLUMN replaced_by VARCHAR(32) NOT NULL DEFAULT '''',
     ADD COLUMN retry_after BIGINT NOT NULL DEFAULT 0,
     ADD COLUMN retry_until BIGINT NOT NULL DEFAULT 0');
PREPARE add_columns FROM @statement;
EXECUTE add_columns;
DEALLOCATE PREPARE add_columns;
-- +goose StatementEnd

CREATE TABLE IF NOT EXISTS aftersave_image_tombstones (
  image_id   VARCHAR(32) NOT NULL PRIMARY KEY,
  deleted_at BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

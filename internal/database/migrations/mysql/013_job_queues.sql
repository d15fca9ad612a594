-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_job_kinds (
  number SMALLINT NOT NULL PRIMARY KEY,
  name   VARCHAR(63) NOT NULL,
  UNIQUE KEY aftersave_job_kinds_by_name (name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- These numbers are in the ids of stored jobs and timelines. The second statement covers kinds that a shop has added.
INSERT IGNORE INTO aftersave_job_kinds (number, name) VALUES
  (303, 'category.count'),
  (441, 'idempotency.prune'),
  (453, 'images.cleanup'),
  (940, 'images.download'),
  (753, 'images.presence'),
  (931, 'import.expire'),
  (169, 'import.save'),
  (196, 'notify.deliver'),
  (227, 'notify.fanout'),
  (421, 'notify.prune'),
  (892, 'product.postprocess'),
  (275, 'product.rank'),
  (460, 'search.merge'),
  (991, 'search.rebuild'),
  (266, 'suggest.refill'),
  (636, 'thumbnails.rebuild');
INSERT IGNORE INTO aftersave_job_kinds (number, name) SELECT DISTINCT id % 1000, kind FROM aftersave_jobs;

-- +goose StatementBegin
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns
          WHERE table_schema = DATABASE() AND table_name = 'aftersave_jobs' AND column_name = 'queue'),
  'DO 0',
  'ALTER TABLE aftersave_jobs
     ADD COLUMN queue VARCHAR(255) NOT NULL DEFAULT '''',
     DROP KEY aftersave_jobs_by_due,
     ADD KEY aftersave_jobs_by_due (kind, priority, queue, due_at)');
PREPARE alter_table FROM @statement;
EXECUTE alter_table;
DEALLOCATE PREPARE alter_table;
-- +goose StatementEnd

-- +goose StatementBegin
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.statistics
          WHERE table_schema = DATABASE() AND table_name = 'aftersave_images' AND index_name = 'aftersave_images_by_state'),
  'DO 0',
  'ALTER TABLE aftersave_images ADD KEY aftersave_images_by_state (state, retry_until)');
PREPARE alter_table FROM @statement;
EXECUTE alter_table;
DEALLOCATE PREPARE alter_table;
-- +goose StatementEnd

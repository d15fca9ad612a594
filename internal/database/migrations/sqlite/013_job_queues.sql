-- +goose Up
CREATE TABLE aftersave_job_kinds (
  number INTEGER PRIMARY KEY,
  name   TEXT NOT NULL UNIQUE
);

-- These numbers are in the ids of stored jobs and timelines. The second statement covers kinds that a shop has added.
INSERT INTO aftersave_job_kinds (number, name) VALUES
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
INSERT OR IGNORE INTO aftersave_job_kinds (number, name) SELECT DISTINCT id % 1000, kind FROM aftersave_jobs;

ALTER TABLE aftersave_jobs ADD COLUMN queue TEXT NOT NULL DEFAULT '';
DROP INDEX aftersave_jobs_by_due;
CREATE INDEX aftersave_jobs_by_due ON aftersave_jobs (kind, priority, queue, due_at);

CREATE INDEX aftersave_images_by_state ON aftersave_images (state, retry_until);

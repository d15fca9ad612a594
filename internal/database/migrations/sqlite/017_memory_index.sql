-- +goose Up
DROP TABLE aftersave_search_postings;
DROP TABLE aftersave_search_changes;
DELETE FROM aftersave_jobs WHERE kind = 'search.merge';
DROP INDEX aftersave_products_by_price;
DROP INDEX aftersave_products_by_age;

-- serve analyses each product whose document is empty, and enqueues the jobs that store the result.
ALTER TABLE aftersave_search_entries DROP COLUMN terms;
ALTER TABLE aftersave_search_entries ADD COLUMN document BLOB NOT NULL DEFAULT x'';

CREATE TABLE aftersave_update_log (
  id          INTEGER PRIMARY KEY,
  created_at  INTEGER NOT NULL,
  product_ids BLOB NOT NULL
);
-- The log is never empty, so that every cursor has a row as its position.
INSERT INTO aftersave_update_log (id, created_at, product_ids) VALUES (1, 0, x'');

CREATE TABLE aftersave_synonyms (
  id    INTEGER PRIMARY KEY,
  items TEXT NOT NULL
);

ALTER TABLE aftersave_subscriptions ADD COLUMN group_id TEXT NOT NULL DEFAULT '';

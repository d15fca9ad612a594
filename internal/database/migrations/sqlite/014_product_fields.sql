-- +goose Up
-- packed_fields is a JSON object of the fields that no query filters by, or NULL if the product has none of them.
ALTER TABLE aftersave_products ADD COLUMN group_id TEXT;
ALTER TABLE aftersave_products ADD COLUMN sale_ends_at INTEGER;
ALTER TABLE aftersave_products ADD COLUMN packed_fields TEXT;
ALTER TABLE aftersave_products ADD COLUMN translations TEXT;
CREATE INDEX aftersave_products_by_group ON aftersave_products (group_id, published, category_id)
  WHERE group_id IS NOT NULL;
CREATE INDEX aftersave_products_by_sale_end ON aftersave_products (sale_ends_at) WHERE sale_ends_at IS NOT NULL;

-- The categories of a product after its first, which is in aftersave_products.
CREATE TABLE aftersave_product_categories (
  product_id  INTEGER NOT NULL,
  category_id INTEGER NOT NULL,
  PRIMARY KEY (product_id, category_id)
) WITHOUT ROWID;
CREATE INDEX aftersave_product_categories_by_category ON aftersave_product_categories (category_id);

ALTER TABLE aftersave_categories ADD COLUMN group_count INTEGER NOT NULL DEFAULT 0;
UPDATE aftersave_categories SET group_count = total;

ALTER TABLE aftersave_images ADD COLUMN alt TEXT NOT NULL DEFAULT '';
ALTER TABLE aftersave_images ADD COLUMN source_path TEXT NOT NULL DEFAULT '';

-- Every save now has a row. The values of outcome: 1 created, 2 updated, 4 deleted.
ALTER TABLE aftersave_changes ADD COLUMN outcome INTEGER NOT NULL DEFAULT 2;
ALTER TABLE aftersave_changes ADD COLUMN notifiable INTEGER NOT NULL DEFAULT 1;
ALTER TABLE aftersave_changes ADD COLUMN skip_steps INTEGER NOT NULL DEFAULT 0;
ALTER TABLE aftersave_changes ADD COLUMN source TEXT NOT NULL DEFAULT 'api';
ALTER TABLE aftersave_changes ADD COLUMN actor TEXT NOT NULL DEFAULT '';
UPDATE aftersave_changes SET outcome = 4 WHERE last_state IS NOT NULL;

ALTER TABLE aftersave_change_cursors RENAME TO aftersave_old_change_cursors;
CREATE TABLE aftersave_change_cursors (
  product_id INTEGER NOT NULL,
  consumer   TEXT NOT NULL,
  version    INTEGER NOT NULL,
  state      TEXT NOT NULL,
  PRIMARY KEY (product_id, consumer)
) WITHOUT ROWID;
INSERT INTO aftersave_change_cursors (product_id, consumer, version, state)
  SELECT product_id, 'notify', 0, state FROM aftersave_old_change_cursors;
DROP TABLE aftersave_old_change_cursors;

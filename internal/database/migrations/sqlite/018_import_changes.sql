-- +goose Up
-- kept_stock counts the sold-out products whose stock cell was empty, and kept_stock_row is the first such row.
ALTER TABLE aftersave_imports ADD COLUMN kept_stock INTEGER NOT NULL DEFAULT 0;
ALTER TABLE aftersave_imports ADD COLUMN kept_stock_row INTEGER NOT NULL DEFAULT 0;
-- An undo reverts the chunks from the last to the first.
ALTER TABLE aftersave_imports ADD COLUMN undone_chunks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE aftersave_imports ADD COLUMN reverted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE aftersave_imports ADD COLUMN kept INTEGER NOT NULL DEFAULT 0;

-- The products that a chunk created or updated, with their versions and the values that changed.
CREATE TABLE aftersave_import_changes (
  import_id INTEGER NOT NULL,
  chunk     INTEGER NOT NULL,
  content   BLOB NOT NULL,
  PRIMARY KEY (import_id, chunk)
);

-- The upload of a preview on the admin pages, so that its columns can be mapped again.
CREATE TABLE aftersave_import_files (
  import_id INTEGER NOT NULL,
  chunk     INTEGER NOT NULL,
  content   BLOB NOT NULL,
  PRIMARY KEY (import_id, chunk)
);

CREATE INDEX aftersave_import_origins_by_product ON aftersave_import_origins (product_id);

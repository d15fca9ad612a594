-- +goose Up
-- The products that a chunk's rows without a key were matched to.
CREATE TABLE aftersave_import_matches (
  import_id INTEGER NOT NULL,
  chunk     INTEGER NOT NULL,
  matches   TEXT NOT NULL,
  PRIMARY KEY (import_id, chunk)
);

-- A chunk has a row here if it had conflicts, or image URLs that were not downloaded yet.
CREATE TABLE aftersave_import_results (
  import_id      INTEGER NOT NULL,
  chunk          INTEGER NOT NULL,
  conflict_count INTEGER NOT NULL,
  image_rows     TEXT NOT NULL,
  PRIMARY KEY (import_id, chunk)
);

-- Names that several rows of an import shared, of which some were refused.
CREATE TABLE aftersave_import_shared_names (
  name_key     INTEGER PRIMARY KEY,
  recorded_at  INTEGER NOT NULL,
  row_count    INTEGER NOT NULL,
  refused_rows TEXT NOT NULL
);

-- Which local product each row of another installation's export became.
CREATE TABLE aftersave_import_origins (
  catalog_id        INTEGER NOT NULL,
  source_id         INTEGER NOT NULL,
  source_created_at INTEGER NOT NULL,
  source_version    INTEGER NOT NULL,
  product_id        INTEGER NOT NULL,
  PRIMARY KEY (catalog_id, source_id, source_created_at)
) WITHOUT ROWID;

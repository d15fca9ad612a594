-- +goose NO TRANSACTION
-- +goose Up
-- The products that a chunk's rows without a key were matched to.
CREATE TABLE IF NOT EXISTS aftersave_import_matches (
  import_id BIGINT NOT NULL,
  chunk     BIGINT NOT NULL,
  matches   MEDIUMTEXT NOT NULL,
  PRIMARY KEY (import_id, chunk)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- A chunk has a row here if it had conflicts, or image URLs that were not downloaded yet.
CREATE TABLE IF NOT EXISTS aftersave_import_results (
  import_id      BIGINT NOT NULL,
  chunk          BIGINT NOT NULL,
  conflict_count BIGINT NOT NULL,
  image_rows     MEDIUMTEXT NOT NULL,
  PRIMARY KEY (import_id, chunk)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Names that several rows of an import shared, of which some were refused.
CREATE TABLE IF NOT EXISTS aftersave_import_shared_names (
  name_key     BIGINT NOT NULL PRIMARY KEY,
  recorded_at  BIGINT NOT NULL,
  row_count    BIGINT NOT NULL,
  refused_rows MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Which local product each row of another installation's export became.
CREATE TABLE IF NOT EXISTS aftersave_import_origins (
  catalog_id        BIGINT NOT NULL,
  source_id         BIGINT NOT NULL,
  source_created_at BIGINT NOT NULL,
  source_version    BIGINT NOT NULL,
  product_id        BIGINT NOT NULL,
  PRIMARY KEY (catalog_id, source_id, source_created_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

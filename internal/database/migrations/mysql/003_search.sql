-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_search_entries (
  product_id BIGINT NOT NULL PRIMARY KEY,
  version    BIGINT NOT NULL,
  suggested  VARCHAR(255) NOT NULL,
  terms      LONGBLOB NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_search_changes (
  id         BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  block      BIGINT NOT NULL,
  offsets    BLOB NOT NULL,
  buckets    BLOB NOT NULL,
  term_bytes BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_search_postings (
  bucket   SMALLINT NOT NULL,
  block    BIGINT NOT NULL,
  postings LONGBLOB NOT NULL,
  PRIMARY KEY (bucket, block)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_suggestions (
  segment TINYINT NOT NULL,
  member  VARBINARY(128) NOT NULL,
  PRIMARY KEY (segment, member)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS aftersave_interest (
  product_id BIGINT NOT NULL,
  day        INT NOT NULL,
  points     BIGINT NOT NULL,
  unranked   TINYINT NOT NULL,
  PRIMARY KEY (product_id, day),
  KEY aftersave_interest_unranked (unranked)
) ENGINE = InnoDB;

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_settings (
  name  VARCHAR(64) NOT NULL PRIMARY KEY,
  value TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_categories (
  id       BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  path     TEXT NOT NULL,
  path_key BINARY(16) NOT NULL,
  direct   BIGINT NOT NULL DEFAULT 0,
  total    BIGINT NOT NULL DEFAULT 0,
  UNIQUE KEY aftersave_categories_by_path (path_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_products (
  id          BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  version     BIGINT NOT NULL,
  external_id VARCHAR(255),
  sku         VARCHAR(255) NOT NULL,
  name        VARCHAR(255) NOT NULL,
  description MEDIUMTEXT NOT NULL,
  price       VARCHAR(24),
  price_order BIGINT NOT NULL,
  stock       BIGINT,
  category_id BIGINT NOT NULL,
  tags        MEDIUMTEXT NOT NULL,
  published   TINYINT NOT NULL,
  announced   TINYINT NOT NULL,
  attributes  MEDIUMTEXT NOT NULL,
  image_count SMALLINT NOT NULL,
  popularity  BIGINT NOT NULL DEFAULT 0,
  created_at  BIGINT NOT NULL,
  updated_at  BIGINT NOT NULL,
  UNIQUE KEY aftersave_products_by_external_id (external_id),
  KEY aftersave_products_by_sku (sku),
  KEY aftersave_products_by_category (published, category_id, id, price_order, popularity),
  KEY aftersave_products_by_age (published, id, category_id),
  KEY aftersave_products_by_price (published, price_order, id, category_id),
  KEY aftersave_products_by_popularity (published, popularity, id, category_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_images (
  id         VARCHAR(32) NOT NULL PRIMARY KEY,
  product_id BIGINT NOT NULL,
  position   SMALLINT NOT NULL,
  state      VARCHAR(8) NOT NULL,
  error      TEXT NOT NULL,
  source_url TEXT NOT NULL,
  mime       VARCHAR(32) NOT NULL,
  digest     VARCHAR(128) NOT NULL DEFAULT '',
  rendition  VARCHAR(64) NOT NULL,
  KEY aftersave_images_by_product (product_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_events (
  product_id BIGINT NOT NULL,
  version    BIGINT NOT NULL,
  types      SMALLINT NOT NULL,
  old_price  VARCHAR(24),
  last_state MEDIUMTEXT,
  saved_at   BIGINT NOT NULL,
  PRIMARY KEY (product_id, version)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS aftersave_idempotency_keys (
  name        VARCHAR(255) NOT NULL PRIMARY KEY,
  fingerprint VARCHAR(64) NOT NULL,
  product_id  BIGINT NOT NULL,
  created_at  BIGINT NOT NULL,
  KEY aftersave_idempotency_keys_by_age (created_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_jobs (
  id          BIGINT NOT NULL PRIMARY KEY,
  kind        VARCHAR(63) NOT NULL,
  priority    TINYINT NOT NULL,
  source      VARCHAR(16) NOT NULL,
  request_id  VARCHAR(128) NOT NULL,
  external_id VARCHAR(255) NOT NULL,
  enqueued_at BIGINT NOT NULL,
  due_at      BIGINT NOT NULL,
  generation  BIGINT NOT NULL DEFAULT 1,
  attempt     INT NOT NULL DEFAULT 0,
  crashes     INT NOT NULL DEFAULT 0,
  lease       BIGINT NOT NULL DEFAULT 0,
  lease_until BIGINT NOT NULL DEFAULT 0,
  step        VARCHAR(63) NOT NULL DEFAULT '',
  timeline    VARCHAR(4000) NOT NULL DEFAULT '',
  error       VARCHAR(1000) NOT NULL DEFAULT '',
  KEY aftersave_jobs_by_due (kind, priority, due_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_job_timelines (
  id       BIGINT NOT NULL PRIMARY KEY,
  timeline VARCHAR(4000) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_job_pauses (
  kind VARCHAR(63) NOT NULL PRIMARY KEY
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

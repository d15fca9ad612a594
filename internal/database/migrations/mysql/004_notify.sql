-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_recipients (
  id          BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  address_key BINARY(32) NOT NULL,
  address     VARCHAR(2000) NOT NULL,
  secret      VARCHAR(128) NOT NULL,
  language    VARCHAR(35) NOT NULL,
  status      VARCHAR(12) NOT NULL,
  reason      VARCHAR(500) NOT NULL DEFAULT '',
  mailed_at   BIGINT NOT NULL DEFAULT 0,
  not_before  BIGINT NOT NULL DEFAULT 0,
  UNIQUE KEY aftersave_recipients_by_address (address_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_subscriptions (
  id           BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  recipient_id BIGINT NOT NULL,
  topic        BIGINT NOT NULL,
  webhook      TINYINT NOT NULL,
  events       SMALLINT NOT NULL,
  created_at   BIGINT NOT NULL,
  category     TEXT NOT NULL,
  keyword      VARCHAR(255) NOT NULL,
  UNIQUE KEY aftersave_subscriptions_by_recipient (recipient_id, topic),
  KEY aftersave_subscriptions_by_topic (topic, webhook, recipient_id, events, created_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_topics (
  topic    BIGINT NOT NULL PRIMARY KEY,
  revision BIGINT NOT NULL,
  token    VARCHAR(16) NOT NULL,
  keyword  VARCHAR(255) NOT NULL,
  KEY aftersave_topics_by_revision (revision, token),
  KEY aftersave_topics_by_token (token, keyword)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_subscription_lock (
  id       TINYINT NOT NULL PRIMARY KEY,
  revision BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS aftersave_notices (
  id           BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  product_id   BIGINT NOT NULL,
  type         SMALLINT NOT NULL,
  old_price    VARCHAR(24) NOT NULL,
  saved_at     BIGINT NOT NULL,
  created_at   BIGINT NOT NULL,
  product_name VARCHAR(255) NOT NULL,
  untold       MEDIUMTEXT NOT NULL,
  body         MEDIUMBLOB NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS aftersave_deliveries (
  notice_id       BIGINT NOT NULL,
  recipient_id    BIGINT NOT NULL,
  subscription_id BIGINT NOT NULL,
  queued_at       BIGINT NOT NULL,
  state           VARCHAR(9) NOT NULL DEFAULT 'pending',
  aside_until     BIGINT NOT NULL DEFAULT 0,
  attempts        INT NOT NULL DEFAULT 0,
  resent          TINYINT NOT NULL DEFAULT 0,
  updated_at      BIGINT NOT NULL DEFAULT 0,
  error           VARCHAR(500) NOT NULL DEFAULT '',
  PRIMARY KEY (notice_id, recipient_id),
  KEY aftersave_deliveries_by_recipient (recipient_id, state, aside_until, notice_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin ROW_FORMAT = DYNAMIC;

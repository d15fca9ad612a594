-- +goose Up
-- A mail address or a webhook URL. An opt-out outlives its subscriptions, with an empty address.
CREATE TABLE aftersave_recipients (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  address_key BLOB NOT NULL UNIQUE,
  address     TEXT NOT NULL,
  secret      TEXT NOT NULL,
  language    TEXT NOT NULL,
  status      TEXT NOT NULL,
  reason      TEXT NOT NULL DEFAULT '',
  mailed_at   INTEGER NOT NULL DEFAULT 0,
  not_before  INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE aftersave_subscriptions (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  recipient_id INTEGER NOT NULL,
  topic        INTEGER NOT NULL,
  webhook      INTEGER NOT NULL,
  events       INTEGER NOT NULL,
  created_at   INTEGER NOT NULL,
  category     TEXT NOT NULL,
  keyword      TEXT NOT NULL
);
CREATE UNIQUE INDEX aftersave_subscriptions_by_recipient ON aftersave_subscriptions (recipient_id, topic);
CREATE INDEX aftersave_subscriptions_by_topic ON aftersave_subscriptions (topic, webhook, recipient_id, events, created_at);

-- One row for each topic that has a subscription.
CREATE TABLE aftersave_topics (
  topic    INTEGER PRIMARY KEY,
  revision INTEGER NOT NULL,
  token    TEXT NOT NULL,
  keyword  TEXT NOT NULL
);
CREATE INDEX aftersave_topics_by_revision ON aftersave_topics (revision, token);
CREATE INDEX aftersave_topics_by_token ON aftersave_topics (token, keyword);

CREATE TABLE aftersave_subscription_lock (
  id       INTEGER PRIMARY KEY,
  revision INTEGER NOT NULL
);

-- One event that somebody is to be told of.
CREATE TABLE aftersave_notices (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  product_id   INTEGER NOT NULL,
  type         INTEGER NOT NULL,
  old_price    TEXT NOT NULL,
  saved_at     INTEGER NOT NULL,
  created_at   INTEGER NOT NULL,
  product_name TEXT NOT NULL,
  untold       TEXT NOT NULL,
  body         BLOB NOT NULL
);

CREATE TABLE aftersave_deliveries (
  notice_id       INTEGER NOT NULL,
  recipient_id    INTEGER NOT NULL,
  subscription_id INTEGER NOT NULL,
  queued_at       INTEGER NOT NULL,
  state           TEXT NOT NULL DEFAULT 'pending',
  aside_until     INTEGER NOT NULL DEFAULT 0,
  attempts        INTEGER NOT NULL DEFAULT 0,
  resent          INTEGER NOT NULL DEFAULT 0,
  updated_at      INTEGER NOT NULL DEFAULT 0,
  error           TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (notice_id, recipient_id)
) WITHOUT ROWID;
CREATE INDEX aftersave_deliveries_by_recipient ON aftersave_deliveries (recipient_id, state, aside_until, notice_id);

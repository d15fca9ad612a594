-- +goose Up
-- One row for each save that the notify step has not processed. previous is a JSON object of old field values.
CREATE TABLE aftersave_changes (
  product_id        INTEGER NOT NULL,
  version           INTEGER NOT NULL,
  saved_at          INTEGER NOT NULL,
  silent            INTEGER NOT NULL,
  first_publication INTEGER NOT NULL,
  previous          TEXT NOT NULL,
  last_state        TEXT,
  PRIMARY KEY (product_id, version)
) WITHOUT ROWID;

-- The bits of types: 1 published, 2 restocked, 4 price dropped.
INSERT INTO aftersave_changes (product_id, version, saved_at, silent, first_publication, previous, last_state)
  SELECT product_id, version, saved_at, 0, types & 1,
    json_object('status', iif(types & 1, 'draft', NULL), 'stock', iif(types & 2, '0', NULL), 'price', old_price),
    last_state
  FROM aftersave_events;
DROP TABLE aftersave_events;

-- What the notify step keeps of the changes that it has processed. Most products have no row.
CREATE TABLE aftersave_change_cursors (
  product_id INTEGER PRIMARY KEY,
  state      TEXT NOT NULL
);

-- The table is rebuilt so that body stays last: reading a later column would read all of its pages.
ALTER TABLE aftersave_notices RENAME TO aftersave_old_notices;
CREATE TABLE aftersave_notices (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  product_id   INTEGER NOT NULL,
  type         INTEGER NOT NULL,
  old_price    TEXT NOT NULL,
  saved_at     INTEGER NOT NULL,
  created_at   INTEGER NOT NULL,
  sequence     INTEGER NOT NULL DEFAULT 0,
  origin_id    INTEGER NOT NULL DEFAULT 0,
  superseded   INTEGER NOT NULL DEFAULT 0,
  seen_from    INTEGER NOT NULL DEFAULT 0,
  seen_until   INTEGER NOT NULL DEFAULT 0,
  body_size    INTEGER NOT NULL DEFAULT 0,
  product_name TEXT NOT NULL,
  untold       TEXT NOT NULL,
  body         BLOB NOT NULL
);
UPDATE sqlite_sequence SET name = 'aftersave_notices' WHERE name = 'aftersave_old_notices';
INSERT INTO aftersave_notices (id, product_id, type, old_price, saved_at, created_at, body_size, product_name, untold, body)
  SELECT id, product_id, type, old_price, saved_at, created_at, octet_length(body), product_name, untold, body
  FROM aftersave_old_notices;
DROP TABLE aftersave_old_notices;
CREATE INDEX aftersave_notices_by_product ON aftersave_notices (product_id, type);

ALTER TABLE aftersave_deliveries ADD COLUMN mailed_price TEXT NOT NULL DEFAULT '';
ALTER TABLE aftersave_recipients ADD COLUMN retired_secrets TEXT NOT NULL DEFAULT '';

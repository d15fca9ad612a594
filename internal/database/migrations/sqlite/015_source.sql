-- +goose Up
-- The tables of the outbox and the source view exist only on MySQL.
ALTER TABLE aftersave_released_external_ids ADD COLUMN product_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE aftersave_released_external_ids ADD COLUMN announced INTEGER NOT NULL DEFAULT 0;

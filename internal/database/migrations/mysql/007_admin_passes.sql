-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS aftersave_admin_passes (
  digest     BINARY(32) NOT NULL PRIMARY KEY,
  expires_at BIGINT NOT NULL
) ENGINE = InnoDB;

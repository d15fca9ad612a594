-- +goose Up
CREATE TABLE aftersave_samples (
  seconds  INTEGER NOT NULL,
  taken_at INTEGER NOT NULL,
  process  INTEGER NOT NULL,
  sample   TEXT NOT NULL,
  PRIMARY KEY (seconds, taken_at, process)
);

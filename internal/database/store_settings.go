package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

const settingsInto = "aftersave_settings (name, value)"

// ReadSetting returns a value that all processes share. The error wraps sql.ErrNoRows if name is not set.
func ReadSetting(ctx context.Context, reader Reader, name string) (string, error) {
	var value string
	if err := reader.GetContext(ctx, &value, "SELECT value FROM aftersave_settings WHERE name = ?", name); err != nil {
		return "", fmt.Errorf("read setting %q: %w", name, err)
	}
	return value, nil
}

// ReadSettings returns the values of those names that are set, in one query.
func ReadSettings(ctx context.Context, reader Reader, names ...string) (map[string]string, error) {
	var rows []struct {
		Name  string `db:"name"`
		Value string `db:"value"`
	}
	query := "SELECT name, value FROM aftersave_settings WHERE name IN " + BuildPlaceholders(len(names))
	if err := reader.SelectContext(ctx, &rows, query, BuildArgs(names)...); err != nil {
		return nil, fmt.Errorf("read settings %q: %w", names, err)
	}
	values := make(map[string]string, len(rows))
	for _, row := range rows {
		values[row.Name] = row.Value
	}
	return values, nil
}

// LoadOrStoreSetting returns the value of name. If there is none, the first caller in any process stores initial.
func (db *DB) LoadOrStoreSetting(ctx context.Context, name, initial string) (string, error) {
	value, err := ReadSetting(ctx, db, name)
	if !errors.Is(err, sql.ErrNoRows) {
		return value, err
	}
	err = db.Write(ctx, func(tx *Tx) error {
		if err := tx.InsertMissing(ctx, settingsInto, Rows{{name, initial}}); err != nil {
			return err
		}
		value, err = ReadSetting(ctx, tx, name)
		return err
	})
	return value, err
}

// SetSetting inserts or replaces the value of name.
func (tx *Tx) SetSetting(ctx context.Context, name, value string) error {
	return tx.Replace(ctx, settingsInto, Rows{{name, value}})
}

// CompareAndSwapSetting sets name to newValue only if its stored value is oldValue.
func (tx *Tx) CompareAndSwapSetting(ctx context.Context, name, oldValue, newValue string) error {
	const query = "UPDATE aftersave_settings SET value = ? WHERE name = ? AND value = ?"
	return tx.ExecDeferred(ctx, query, newValue, name, oldValue)
}

// CheckWritable returns an error unless the server responds and, on MySQL, accepts writes.
func (db *DB) CheckWritable(ctx context.Context) error {
	if db.Dialect == SQLite {
		return db.PingContext(ctx)
	}
	// A read-only server rejects a locking read. This one matches no row, so it takes no lock.
	var rowCount int
	err := db.GetContext(ctx, &rowCount, "SELECT COUNT(*) FROM aftersave_settings WHERE name = '' FOR UPDATE")
	if err != nil {
		return fmt.Errorf("check that the database accepts writes: %w", err)
	}
	return nil
}

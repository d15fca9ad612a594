package database

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
)

// MySQL cannot roll back DDL, so each of its statements must be idempotent.
//
//go:embed migrations
var migrations embed.FS

const versionTable = "aftersave_migrations"

func (db *DB) migrate(ctx context.Context, config Config) (err error) {
	dialect := goose.DialectSQLite3
	pool := db.writer
	lock := func(context.Context) (func() error, error) { return lockDirectory(config.DataDirectory) }
	if db.Dialect == MySQL {
		dialect = goose.DialectMySQL
		// The read timeout of the write pool would interrupt a long ALTER TABLE.
		pool = db.DB
		lock = db.lockSchema
	}
	if db.Dialect == MySQL && config.MustExist {
		if err := db.waitForTables(ctx); err != nil {
			return err
		}
	}
	unlock, err := lock(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()

	files, err := fs.Sub(migrations, "migrations/"+string(db.Dialect))
	if err != nil {
		return fmt.Errorf("open the migrations: %w", err)
	}
	provider, err := goose.NewProvider(dialect, pool.DB, files, goose.WithTableName(versionTable))
	if err != nil {
		return fmt.Errorf("load the migrations: %w", err)
	}
	storedVersion, latestVersion, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if storedVersion > latestVersion {
		return fmt.Errorf("the database has schema version %d, but this aftersave supports only up to %d; "+
			"run a newer aftersave", storedVersion, latestVersion)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// waitForTables waits up to 5 seconds for a server that was started at the same time to create the tables.
func (db *DB) waitForTables(ctx context.Context) error {
	const query = "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?"
	deadline := time.Now().Add(5 * time.Second)
	for time.Now().Before(deadline) {
		var exists bool
		if err := db.GetContext(ctx, &exists, query, versionTable); err != nil {
			return fmt.Errorf("look for table %s: %w", versionTable, err)
		}
		if exists {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return fmt.Errorf("%s: %w", db.schema, ErrNotInitialized)
}

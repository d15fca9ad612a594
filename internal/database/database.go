// Package database opens and migrates SQLite or MySQL, and batches reads and commits.
package database

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
)

// Dialect identifies the SQL dialect of a DB.
type Dialect string

// The MySQL dialect also covers MariaDB.
const (
	SQLite Dialect = "sqlite"
	MySQL  Dialect = "mysql"
)

// Config selects the database to open.
type Config struct {
	// MySQL is a go-sql-driver DSN. If it is empty, the database is SQLite, in DataDirectory.
	MySQL string
	// MaxConns limits the connections to MySQL. The default, 0, means 16.
	MaxConns      int
	DataDirectory string
	// MustExist rejects an empty database, so that a worker with a mistyped flag does not create a second one.
	MustExist bool
}

// ErrNotInitialized reports an empty database when Config.MustExist is set.
var ErrNotInitialized = errors.New("no aftersave database is there yet")

// DB reads through its embedded connection pool. Writes use Write or NewWriteBatcher.
type DB struct {
	*sqlx.DB
	Dialect Dialect

	writer *sqlx.DB
	// schema is the name of the MySQL database, and is empty on SQLite.
	schema      string
	identity    string
	instance    string
	location    location
	secret      []byte
	clock       atomic.Pointer[clockReading]
	stopPolling context.CancelFunc
}

// Open connects to the database and applies pending migrations.
func Open(ctx context.Context, config Config) (*DB, error) {
	open := openSQLite
	if config.MySQL != "" {
		open = openMySQL
	}
	db, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	background, stop := context.WithCancel(context.Background())
	db.stopPolling = stop
	if err := db.initialize(ctx, config); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if db.Dialect == MySQL {
		go db.pollServer(background)
	}
	return db, nil
}

func (db *DB) initialize(ctx context.Context, config Config) error {
	if db.Dialect == MySQL {
		if err := db.synchronizeClock(ctx); err != nil {
			return err
		}
	}
	if err := db.migrate(ctx, config); err != nil {
		return err
	}
	if err := db.loadIdentity(ctx); err != nil {
		return err
	}
	var err error
	db.instance, err = db.registerLocation(ctx, true)
	return err
}

// pollServer keeps the clock and the location current across failovers, until ctx ends.
// After an error, the previous values apply until the server responds again.
func (db *DB) pollServer(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(20 * time.Second):
		}
		attemptCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
		_ = db.synchronizeClock(attemptCtx)
		_, _ = db.registerLocation(attemptCtx, false)
		cancel()
	}
}

// Close closes the read pool and the write pool.
func (db *DB) Close() error {
	db.stopPolling()
	return errors.Join(db.DB.Close(), db.writer.Close())
}

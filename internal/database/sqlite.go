package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite" // The import registers the driver.
)

const sqliteFileName = "aftersave.db"

func openSQLite(_ context.Context, config Config) (*DB, error) {
	path, err := filepath.Abs(filepath.Join(config.DataDirectory, sqliteFileName))
	if err != nil {
		return nil, err
	}
	if err := ensureSQLiteFile(path, config.MustExist); err != nil {
		return nil, err
	}
	location, err := locateSQLite(path)
	if err != nil {
		return nil, err
	}
	open := func(conns int, query url.Values) (*sqlx.DB, error) {
		query.Add("_pragma", "busy_timeout(10000)")
		dsn := url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}
		pool, err := sqlx.Open("sqlite", dsn.String())
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		pool.SetMaxOpenConns(conns)
		pool.SetMaxIdleConns(conns)
		// Closing a connection frees its page cache. An idle timeout would not, since the sweep runs each second.
		pool.SetConnMaxLifetime(time.Minute)
		return pool, nil
	}
	// SQLite has one writer at a time: waiting for one connection is faster than polling for the lock.
	writer, err := open(1, url.Values{"_pragma": {
		"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "cache_size(-12000)",
		"wal_autocheckpoint(4000)", "journal_size_limit(33554432)", "temp_store(MEMORY)",
	}})
	if err != nil {
		return nil, err
	}
	reader, err := open(2*runtime.GOMAXPROCS(0)+2, url.Values{"_pragma": {"query_only(1)"}})
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &DB{DB: reader, writer: writer, Dialect: SQLite, location: location}, nil
}

// ensureSQLiteFile creates the file itself, because SQLite would make it readable by everyone.
func ensureSQLiteFile(path string, mustExist bool) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if mustExist {
		return fmt.Errorf("%s: %w", path, ErrNotInitialized)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// lockDirectory keeps other processes from migrating the database in path until unlock.
func lockDirectory(path string) (unlock func() error, err error) {
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, directory.Close())
	}
	return directory.Close, nil
}

package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3/lock"
)

const (
	defaultMaxConns = 16
	readCommitted   = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
	// The server may have other defaults, and a long lock wait would delay a whole batch.
	sessionDefaults = "SET autocommit = 1, innodb_lock_wait_timeout = 1, " +
		"sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
	maxIdleTime = 3 * time.Minute
)

// openMySQL gives reads and writes a pool each, so that neither can starve the other.
func openMySQL(ctx context.Context, config Config) (*DB, error) {
	dsn, err := parseDSN(config.MySQL)
	if err != nil {
		return nil, err
	}
	readConnector, err := mysql.NewConnector(dsn)
	if err != nil {
		return nil, fmt.Errorf("configure the read connections: %w", err)
	}
	// A COMMIT cannot be cancelled, so only these timeouts end the wait for a lost response.
	dsn.ReadTimeout = batchTimeout
	dsn.WriteTimeout = batchTimeout
	writeConnector, err := mysql.NewConnector(dsn)
	if err != nil {
		return nil, fmt.Errorf("configure the write connections: %w", err)
	}
	maxConns := cmp.Or(config.MaxConns, defaultMaxConns)
	writeConns := maxConns / 2
	db := &DB{
		DB:       openPool(primaryConnector{readConnector}, maxConns-writeConns, maxIdleTime),
		Dialect:  MySQL,
		schema:   dsn.DBName,
		location: location{addresses: listMySQLAddresses(dsn, config.DataDirectory)},
	}
	var version string
	if err := db.GetContext(ctx, &version, "SELECT VERSION()"); err != nil {
		return nil, errors.Join(err, db.DB.Close())
	}
	// A frozen process keeps its row locks until the server ends its transaction. MySQL has a timeout
	// only for idle connections, so there the pool closes them before the server does.
	if strings.Contains(version, "MariaDB") {
		db.writer = openPool(writeConnector, writeConns, maxIdleTime, "SET idle_transaction_timeout = 3")
	} else {
		db.writer = openPool(writeConnector, writeConns, 2*time.Second, "SET wait_timeout = 4")
	}
	return db, nil
}

func openPool(connector driver.Connector, maxConns int, idleTimeout time.Duration, setup ...string) *sqlx.DB {
	pool := sql.OpenDB(sessionConnector{connector, append(setup, readCommitted, sessionDefaults)})
	pool.SetMaxOpenConns(maxConns)
	pool.SetMaxIdleConns(maxConns)
	pool.SetConnMaxIdleTime(idleTimeout)
	return sqlx.NewDb(pool, "mysql")
}

func parseDSN(dsn string) (*mysql.Config, error) {
	const formatHint = "write it as user:password@tcp(host:3306)/database"
	if strings.HasPrefix(dsn, "mysql://") {
		return nil, errors.New("this is a URL, not a DSN; " + formatHint)
	}
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		// The driver's message can quote the password.
		return nil, errors.New("not a valid DSN; " + formatHint)
	}
	if config.DBName == "" {
		return nil, errors.New("the DSN names no database; " + formatHint)
	}
	config.InterpolateParams = true // A prepared statement would take three round trips.
	config.ClientFoundRows = true
	config.MultiStatements = true // Tx and primaryConn send several statements in one round trip.
	config.ParseTime = true       // The migration lock scans a DATETIME.
	config.RejectReadOnly = true  // After a failover, a new connection finds the new primary.
	config.Timeout = cmp.Or(config.Timeout, 3*time.Second)
	config.Logger = &mysql.NopLogger{}
	return config, config.Apply(mysql.Charset("utf8mb4", "utf8mb4_bin"))
}

// sessionConnector runs setupStatements on each new connection.
type sessionConnector struct {
	driver.Connector
	setupStatements []string
}

func (c sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range c.setupStatements {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

// lockSchema keeps other processes from migrating this database until unlock. The lock is a leased row,
// because GET_LOCK covers only one node of a cluster, and Percona XtraDB Cluster denies it.
func (db *DB) lockSchema(ctx context.Context) (unlock func() error, err error) {
	const pollInterval = 100 * time.Millisecond
	locker, err := lock.NewMySQLTableLocker(
		lock.WithTableName("aftersave_migration_lock"),
		lock.WithTableLeaseDuration(10*time.Second),
		lock.WithTableHeartbeatInterval(2*time.Second),
		lock.WithTableLockTimeout(pollInterval, uint64(10*time.Minute/pollInterval)),
		lock.WithTableUnlockTimeout(pollInterval, 10),
		lock.WithTableLogger(slog.New(slog.DiscardHandler)),
		lock.WithTableRetryPolicy(isLockContention),
	)
	if err != nil {
		return nil, fmt.Errorf("configure the migration lock: %w", err)
	}
	if err := locker.Lock(ctx, db.DB.DB); err != nil {
		return nil, fmt.Errorf("wait for other processes to finish migrating: %w", err)
	}
	// The lease is renewed on a second connection while a migration runs.
	connectionLimit := db.Stats().MaxOpenConnections
	db.SetMaxOpenConns(connectionLimit + 1)
	return func() error {
		defer db.SetMaxOpenConns(connectionLimit)
		return locker.Unlock(ctx, db.DB.DB)
	}, nil
}

// isLockContention is true when another process holds the lock, which goose reports without an error packet.
func isLockContention(err error) bool {
	return isContention(err) || getMySQLErrorNumber(err) == 0 && !isUnreachable(err)
}

package database

import (
	"context"
	"database/sql/driver"
	"errors"
)

// primaryConnector opens connections that run each query inside a transaction, in the same round trip.
// A proxy that splits reads from writes sends a plain SELECT to a replica, which may lag, but sends
// a transaction to the primary.
type primaryConnector struct {
	driver.Connector
}

// mysqlConn lists the optional interfaces that a connection of go-sql-driver/mysql implements.
type mysqlConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

func (c primaryConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &primaryConn{mysqlConn: conn.(mysqlConn)}, nil
}

type primaryConn struct {
	mysqlConn
	inTransaction bool
}

func (c *primaryConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.inTransaction {
		return c.mysqlConn.QueryContext(ctx, query, args)
	}
	rows, err := c.mysqlConn.QueryContext(ctx, "BEGIN;"+query+";COMMIT", args)
	if err != nil && !errors.Is(err, driver.ErrSkip) {
		// The server skips the COMMIT after an error, and an open transaction would block schema changes.
		_, _ = c.ExecContext(ctx, "ROLLBACK", nil)
	}
	return rows, err
}

func (c *primaryConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.mysqlConn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	c.inTransaction = true
	return primaryTx{Tx: tx, conn: c}, nil
}

// primaryTx is an explicit transaction on a primaryConn, such as those of the migration library.
type primaryTx struct {
	driver.Tx
	conn *primaryConn
}

func (tx primaryTx) Commit() error {
	tx.conn.inTransaction = false
	return tx.Tx.Commit()
}

func (tx primaryTx) Rollback() error {
	tx.conn.inTransaction = false
	return tx.Tx.Rollback()
}

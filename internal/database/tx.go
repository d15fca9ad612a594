package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
)

// contentionTimeout is longer than the time after which the server ends the transaction of a frozen process.
const contentionTimeout = 8 * time.Second

// Tx is a write transaction. On both databases, a statement whose result is not read (ExecDeferred, and
// the insert and delete methods) may run as late as the next query or the commit, which then returns its
// error. MySQL receives such statements in that same request, so most transactions take two round trips.
type Tx struct {
	Dialect Dialect

	conn          *sqlx.Conn
	deferred      []statement
	deferredBytes int
	// deferredErr is the error of a deferred statement. After one, the transaction can only roll back.
	deferredErr error
	buffers     []bufferedWrite
	afterCommit []func()
}

type statement struct {
	text string
	args []any
}

// Write runs write in a transaction, and runs it again after a deadlock or a lock wait timeout.
// The server ends a transaction that is idle for 3 seconds, so write must not wait for other systems.
func (db *DB) Write(ctx context.Context, write func(*Tx) error) error {
	startTime := time.Now()
	for {
		err := db.runTransaction(ctx, write)
		if !isContention(err) || time.Since(startTime) > contentionTimeout {
			return err
		}
		time.Sleep(rand.N(10 * time.Millisecond))
	}
}

func (db *DB) runTransaction(ctx context.Context, write func(*Tx) error) error {
	conn, err := db.writer.Connx(ctx)
	if err != nil {
		return fmt.Errorf("get a database connection: %w", err)
	}
	tx := &Tx{Dialect: db.Dialect, conn: conn}
	if err := tx.runAndClose(ctx, write); err != nil {
		return err
	}
	for _, callback := range tx.afterCommit {
		callback()
	}
	return nil
}

func (tx *Tx) runAndClose(ctx context.Context, write func(*Tx) error) error {
	committed := false
	defer func() {
		if !committed {
			tx.rollback(context.WithoutCancel(ctx))
		}
		_ = tx.conn.Close()
	}()
	if err := tx.begin(ctx); err != nil {
		return err
	}
	if err := write(tx); err != nil {
		return err
	}
	err := tx.commit(ctx)
	committed = err == nil
	return err
}

func (tx *Tx) begin(ctx context.Context) error {
	if tx.Dialect == MySQL {
		return tx.ExecDeferred(ctx, "BEGIN")
	}
	if _, err := tx.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	return nil
}

func (tx *Tx) commit(ctx context.Context) error {
	if err := tx.flushBuffers(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	request, err := tx.prependDeferred(ctx, statement{text: "COMMIT"})
	if err != nil {
		return err
	}
	_, err = tx.conn.ExecContext(ctx, request.text, request.args...)
	if err != nil && !provesRollback(err) {
		return fmt.Errorf("%w: %w", errCommitUnknown, err)
	}
	return err
}

// rollback discards the connection if ROLLBACK fails, because its state is then unknown.
func (tx *Tx) rollback(ctx context.Context) {
	if _, err := tx.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

// AfterCommit calls callback once the transaction has committed. The callback must not block.
func (tx *Tx) AfterCommit(callback func()) {
	tx.afterCommit = append(tx.afterCommit, callback)
}

// ExecDeferred runs a statement whose result is not needed, at the latest with the next query or the commit.
func (tx *Tx) ExecDeferred(ctx context.Context, text string, args ...any) error {
	tx.deferredBytes += len(text) + estimateSize(args)
	if tx.deferredBytes > maxStatementBytes {
		_, err := tx.ExecContext(ctx, text, args...)
		return err
	}
	tx.deferred = append(tx.deferred, statement{text, args})
	return nil
}

// prependDeferred returns the request that runs next after the deferred statements. SQLite has no round trip
// to save, so there the deferred statements run at once and the request is next alone.
func (tx *Tx) prependDeferred(ctx context.Context, next statement) (statement, error) {
	deferred := tx.deferred
	tx.deferred = nil
	tx.deferredBytes = 0
	if tx.deferredErr != nil || len(deferred) == 0 {
		return next, tx.deferredErr
	}
	if tx.Dialect == MySQL {
		return joinStatements(append(deferred, next)), nil
	}
	for _, pending := range deferred {
		if _, err := tx.conn.ExecContext(ctx, pending.text, pending.args...); err != nil {
			tx.deferredErr = err
			return statement{}, err
		}
	}
	return next, nil
}

func joinStatements(statements []statement) statement {
	texts := make([]string, len(statements))
	args := make([][]any, len(statements))
	for i, part := range statements {
		texts[i] = part.text
		args[i] = part.args
	}
	return statement{strings.Join(texts, ";"), slices.Concat(args...)}
}

// sendAfterDeferred calls send with the request that runs next after the deferred statements.
func (tx *Tx) sendAfterDeferred(ctx context.Context, next statement, send func(statement) error) error {
	hasDeferred := len(tx.deferred) > 0
	request, err := tx.prependDeferred(ctx, next)
	if err != nil {
		return err
	}
	err = send(request)
	// The server does not say which statement of a request failed.
	if hasDeferred && !errors.Is(err, sql.ErrNoRows) {
		tx.deferredErr = err
	}
	return err
}

// ExecContext runs a statement immediately.
func (tx *Tx) ExecContext(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	err = tx.sendAfterDeferred(ctx, statement{query, args}, func(request statement) error {
		result, err = tx.conn.ExecContext(ctx, request.text, request.args...)
		return err
	})
	return result, err
}

// QueryContext implements Reader.
func (tx *Tx) QueryContext(ctx context.Context, query string, args ...any) (rows *sql.Rows, err error) {
	err = tx.sendAfterDeferred(ctx, statement{query, args}, func(request statement) error {
		//nolint:rowserrcheck // The caller iterates over rows and checks their error.
		rows, err = tx.conn.QueryContext(ctx, request.text, request.args...)
		return err
	})
	return rows, err
}

// GetContext implements Reader.
func (tx *Tx) GetContext(ctx context.Context, dest any, query string, args ...any) error {
	return tx.sendAfterDeferred(ctx, statement{query, args}, func(request statement) error {
		return tx.conn.GetContext(ctx, dest, request.text, request.args...)
	})
}

// SelectContext implements Reader.
func (tx *Tx) SelectContext(ctx context.Context, dest any, query string, args ...any) error {
	return tx.sendAfterDeferred(ctx, statement{query, args}, func(request statement) error {
		return tx.conn.SelectContext(ctx, dest, request.text, request.args...)
	})
}

// ForUpdate returns the suffix that makes a SELECT lock its rows. SQLite has one writer and needs none.
func (tx *Tx) ForUpdate() string {
	if tx.Dialect == MySQL {
		return " FOR UPDATE"
	}
	return ""
}

// SkipLocked is like ForUpdate, but the SELECT omits rows that another transaction has locked.
func (tx *Tx) SkipLocked() string {
	if tx.Dialect == MySQL {
		return " FOR UPDATE SKIP LOCKED"
	}
	return ""
}

package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"slices"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// These error numbers come from MySQL and MariaDB.
const (
	mysqlRecordChanged          = 1020
	mysqlDiskFull               = 1021
	mysqlOutOfMemory            = 1037
	mysqlTooManyConnections     = 1040
	mysqlOutOfResources         = 1041
	mysqlNodeNotReady           = 1047 // Galera returns it from a node that is outside the primary component.
	mysqlShuttingDown           = 1053
	mysqlDuplicateEntry         = 1062
	mysqlUnknownError           = 1105 // Proxies return it when they lose their server.
	mysqlTableFull              = 1114
	mysqlHostBlocked            = 1129
	mysqlCannotCreateThread     = 1135
	mysqlConnectionAborted      = 1152
	mysqlNetworkReadError       = 1158
	mysqlNetworkReadTimeout     = 1159
	mysqlNetworkWriteError      = 1160
	mysqlNetworkWriteTimeout    = 1161
	mysqlCommitFailed           = 1180
	mysqlNewConnectionAborted   = 1184
	mysqlTooManyUserConnections = 1203
	mysqlLockWaitTimeout        = 1205
	mysqlDeadlock               = 1213
	mysqlUserLimitReached       = 1226
	mysqlReadOnly               = 1290
	mysqlQueryInterrupted       = 1317
	mysqlIncorrectValue         = 1366
	mysqlConnectionKilled       = 1927
	mysqlStatementTimeout       = 1969
	mysqlQueryTimeout           = 3024
	mysqlOfflineMode            = 3032
	mysqlReplicationHookFailed  = 3100
	mysqlCertificationFailed    = 3101 // Group Replication rolled the transaction back during its commit.
	mysqlIdleConnectionClosed   = 4031

	// Proxies relay the connection errors of their own client library, and ProxySQL adds its own range.
	firstClientError   = 2000
	lastClientError    = 2999
	firstProxySQLError = 9001
	lastProxySQLError  = 9999
)

// errCommitUnknown marks a failed COMMIT that may have been applied, and so must never be retried here.
var errCommitUnknown = errors.New("the database did not confirm the commit")

// IsUnavailable reports whether err is a transient failure of the database, which a later retry may not have.
func IsUnavailable(err error) bool { return isUnreachable(err) || isContention(err) }

func isUnreachable(err error) bool {
	transientErrors := []error{
		errCommitUnknown, driver.ErrBadConn, mysql.ErrInvalidConn, sql.ErrConnDone, context.DeadlineExceeded,
	}
	if slices.ContainsFunc(transientErrors, func(target error) bool { return errors.Is(err, target) }) {
		return true
	}
	if _, isNetworkError := errors.AsType[*net.OpError](err); isNetworkError {
		return true
	}
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		primaryCode := sqliteErr.Code() & 0xff
		return slices.Contains([]int{
			sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_INTERRUPT,
		}, primaryCode)
	}
	return isMySQLOutage(getMySQLErrorNumber(err))
}

func isMySQLOutage(number uint16) bool {
	switch number {
	case mysqlDiskFull, mysqlOutOfMemory, mysqlTooManyConnections, mysqlOutOfResources, mysqlNodeNotReady,
		mysqlShuttingDown, mysqlUnknownError, mysqlTableFull, mysqlHostBlocked, mysqlCannotCreateThread,
		mysqlConnectionAborted, mysqlNetworkReadError, mysqlNetworkReadTimeout, mysqlNetworkWriteError,
		mysqlNetworkWriteTimeout, mysqlCommitFailed, mysqlNewConnectionAborted, mysqlTooManyUserConnections,
		mysqlUserLimitReached, mysqlReadOnly, mysqlQueryInterrupted, mysqlConnectionKilled, mysqlStatementTimeout,
		mysqlQueryTimeout, mysqlOfflineMode, mysqlReplicationHookFailed, mysqlIdleConnectionClosed:
		return true
	}
	isClientError := number >= firstClientError && number <= lastClientError
	isProxySQLError := number >= firstProxySQLError && number <= lastProxySQLError
	return isClientError || isProxySQLError
}

// isContention reports whether err ended a transaction that conflicted with another and can be retried.
func isContention(err error) bool {
	switch getMySQLErrorNumber(err) {
	case mysqlRecordChanged, mysqlLockWaitTimeout, mysqlDeadlock, mysqlCertificationFailed:
		return true
	}
	return false
}

// provesRollback reports whether err, the response to a request that ends in COMMIT, shows that nothing was
// committed. That holds only for a conflict and for a rejected statement: any other error packet can come
// from a proxy that lost its server after the commit.
func provesRollback(err error) bool {
	mysqlErr, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok || isMySQLOutage(mysqlErr.Number) {
		return false
	}
	switch sqlStateClass := string(mysqlErr.SQLState[:2]); sqlStateClass {
	case "22", "23", "42", "45": // invalid data, constraint violation, syntax or access, and SIGNAL
		return true
	}
	return isContention(err) || mysqlErr.Number == mysqlIncorrectValue
}

// IsDuplicateKey reports whether err is the violation of a unique key.
func IsDuplicateKey(err error) bool {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		code := sqliteErr.Code()
		return code == sqlite3.SQLITE_CONSTRAINT_UNIQUE || code == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY
	}
	return getMySQLErrorNumber(err) == mysqlDuplicateEntry
}

// getMySQLErrorNumber returns 0 unless err wraps an error packet.
func getMySQLErrorNumber(err error) uint16 {
	if mysqlErr, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return mysqlErr.Number
	}
	return 0
}

// Package shopview reads a view or table of the shop's. It only ever runs SELECT on it, without locks.
package shopview

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"aftersave/internal/database"
)

// View is a view or table on the database's server.
type View struct {
	db   *database.DB
	name Name
}

// New returns the view with name, without checking that it exists.
func New(db *database.DB, name Name) *View { return &View{db: db, name: name} }

// GetName returns the name that New was given.
func (v *View) GetName() Name { return v.name }

// Name identifies a view or table. An empty Schema means that of the connection.
type Name struct {
	Schema string
	Table  string
}

// ParseName parses TABLE or SCHEMA.TABLE, in which each part may be in backticks.
func ParseName(text string) (Name, error) {
	const part = "(`[^`\x00]+`|[^`.\x00]+)"
	match := regexp.MustCompile(`^(?:` + part + `\.)?` + part + `$`).FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Name{}, fmt.Errorf("%q is not a name such as shop.products", text)
	}
	return Name{Schema: strings.Trim(match[1], "`"), Table: strings.Trim(match[2], "`")}, nil
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

// Quote returns the name as SQL.
func (n Name) Quote() string {
	if n.Schema == "" {
		return QuoteIdentifier(n.Table)
	}
	return QuoteIdentifier(n.Schema) + "." + QuoteIdentifier(n.Table)
}

// QuoteIdentifier returns the name of a schema, table or column as SQL.
func QuoteIdentifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// ReadError is the failure of a query on the view.
type ReadError struct{ Cause error }

func (e *ReadError) Error() string { return "read the source view: " + e.Cause.Error() }

func (e *ReadError) Unwrap() error { return e.Cause }

// These error numbers come from MySQL and MariaDB.
const (
	mysqlSchemaAccessDenied = 1044
	mysqlTableAccessDenied  = 1142
	mysqlColumnAccessDenied = 1143
	mysqlUnhandledSignal    = 1644
)

// IsAccessDenied reports whether err is the lack of a privilege. To a user without privileges on its schema, the
// server reports a view that does not exist in the same way.
func IsAccessDenied(err error) bool {
	mysqlErr, ok := errors.AsType[*mysql.MySQLError](err)
	deniedNumbers := []uint16{mysqlSchemaAccessDenied, mysqlTableAccessDenied, mysqlColumnAccessDenied}
	return ok && slices.Contains(deniedNumbers, mysqlErr.Number)
}

// IsRowError reports whether err comes from the values of a row, as when a subquery returns two rows or a
// function gets invalid JSON. A query that omits that row succeeds.
func IsRowError(err error) bool {
	mysqlErr, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return false
	}
	sqlStateClass := string(mysqlErr.SQLState[:2])
	// The classes are cardinality violation and data exception.
	return sqlStateClass == "21" || sqlStateClass == "22" || mysqlErr.Number == mysqlUnhandledSignal
}

// Package shoptest gives tests a shop with a schema of its own, on the server of their backend.
package shoptest

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/source"
	"aftersave/internal/testenv"
)

// ItemSchema is a table whose columns are named as fields, and a view of it.
const ItemSchema = `
	CREATE TABLE item (
		external_id INT PRIMARY KEY, name VARCHAR(300), price DECIMAL(10, 2), stock INT, group_id INT, KEY (group_id)
	);
	CREATE VIEW catalog AS SELECT * FROM item`

// Shop is the shop's own connection, which has every privilege.
type Shop struct {
	*sqlx.DB
	Backend testenv.Backend
	// View is the qualified name of the view catalog, the only object of the shop's that aftersave may read.
	View string

	t               testing.TB
	account         string
	aftersaveSchema string
}

// New creates aftersave's tables and the shop's schema, and runs schemaSQL, which must create a view or table
// named catalog.
func New(t testing.TB, backend testenv.Backend, schemaSQL string) *Shop {
	db, _ := testenv.Backend{DataDirectory: backend.DataDirectory, MySQL: backend.MySQL}.Open(t)
	require.NoError(t, db.Close())
	config, err := mysql.ParseDSN(backend.MySQL)
	require.NoError(t, err)
	schema := config.DBName + "_shop"
	shop := &Shop{
		Backend:         backend,
		View:            schema + ".catalog",
		aftersaveSchema: config.DBName,
		t:               t,
		account:         fmt.Sprintf("'%s'@'127.0.0.1'", config.User),
	}
	require.NoError(t, testenv.ExecAsRoot(config.Addr, "CREATE DATABASE "+schema+" CHARACTER SET utf8mb4"))
	// The server may have stopped.
	t.Cleanup(func() { _ = testenv.ExecAsRoot(config.Addr, "DROP DATABASE "+schema) })

	// Old shops run without strict mode, which is how they get zero dates.
	const parameters = "?multiStatements=true&interpolateParams=true&sql_mode=''"
	rootConfig, err := mysql.ParseDSN("root@tcp(" + config.Addr + ")/" + schema + parameters)
	require.NoError(t, err)
	rootConfig.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(rootConfig)
	require.NoError(t, err)
	shop.DB = sqlx.NewDb(sql.OpenDB(connector), "mysql")
	t.Cleanup(func() { _ = shop.Close() })
	shop.Run(schemaSQL)
	shop.Run("GRANT SELECT ON catalog TO $account")
	return shop
}

// GetTable returns the qualified name of one of aftersave's tables, given its name without the prefix.
func (s *Shop) GetTable(name string) string { return s.aftersaveSchema + ".aftersave_" + name }

// Expand replaces $outbox with the outbox's name, and $account with aftersave's account.
func (s *Shop) Expand(statements string) string {
	return strings.NewReplacer("$outbox", s.GetTable("outbox"), "$account", s.account).Replace(statements)
}

// Run runs the result of Expand on one connection.
func (s *Shop) Run(statements string, args ...any) {
	s.t.Helper()
	_, err := s.Exec(s.Expand(statements), args...)
	require.NoError(s.t, err, statements)
}

// InsertItems adds the rows 1 to itemCount to the table of ItemSchema, in groups of four.
func (s *Shop) InsertItems(itemCount int) {
	s.t.Helper()
	s.Run("INSERT INTO item SELECT n, CONCAT('Item ', n), 10, 1, (n + 3) DIV 4 FROM " + BuildSequence(itemCount))
}

// BuildSequence returns a derived table whose column n has the values from 1 to count.
func BuildSequence(count int) string {
	const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 " +
		"UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	sum := "1"
	var tables []string
	for weight := 1; weight <= count; weight *= 10 {
		sum += fmt.Sprintf(" + %d * t%[1]d.d", weight)
		tables = append(tables, fmt.Sprintf("%s t%d", digits, weight))
	}
	crossJoin := strings.Join(tables, ", ")
	return fmt.Sprintf("(SELECT %s AS n FROM %s HAVING n <= %d ORDER BY n) numbers", sum, crossJoin, count)
}

// CreateTriggers runs the output of `aftersave source print-triggers`.
func (s *Shop) CreateTriggers(specs ...string) {
	s.t.Helper()
	args := append([]string{"source", "print-triggers", "--mysql", s.Backend.MySQL}, specs...)
	output := apptest.RunCommand(s.t, "", args...)
	require.Zero(s.t, output.Status, output.Err)
	s.Run(output.Out)
}

// WaitUntilSynced waits until the first load has ended, and no outbox row waits.
func (s *Shop) WaitUntilSynced(client *apptest.Client) (status source.Status) {
	s.t.Helper()
	testenv.WaitUntil(s.t, "the outbox to be empty", func() bool {
		status = apptest.GetJSON[source.Status](client, "/source")
		return status.IsLoaded && status.Outbox.Length == 0 && status.Reconcile == nil
	})
	return status
}

// RequireEqualProducts compares the stored products with the table of ItemSchema.
func (s *Shop) RequireEqualProducts() {
	s.t.Helper()
	const query = "SELECT CONCAT_WS('|', external_id, name, price, stock, group_id) FROM "
	const order = " ORDER BY external_id + 0"
	var expected, actual []string
	require.NoError(s.t, s.Select(&expected, query+"item"+order))
	require.NoError(s.t, s.Select(&actual, query+s.GetTable("products")+order))
	require.Equal(s.t, expected, actual)
}

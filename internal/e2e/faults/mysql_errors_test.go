package faults

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// buildSignal returns a statement to which the server responds with an error packet.
func buildSignal(errorNumber int, sqlState string) string {
	return fmt.Sprintf("SIGNAL SQLSTATE '%s' SET MYSQL_ERRNO = %d, MESSAGE_TEXT = 'injected'", sqlState, errorNumber)
}

// replaceCommitOnce replaces the COMMIT of the next transaction that contains text. No other write may run meanwhile.
func (p *proxy) replaceCommitOnce(text, replacement string) {
	var textSeen, replaced atomic.Bool
	p.rewriteQueries(func(query string) string {
		if strings.Contains(query, text) {
			textSeen.Store(true)
		}
		statements, isCommit := strings.CutSuffix(query, "COMMIT")
		isSave := strings.Contains(query, "INTO aftersave_jobs")
		if !isCommit || !isSave || !textSeen.Load() || replaced.Swap(true) {
			return query
		}
		return statements + replacement
	})
}

func (f *fixture) countProductsNamed(name string) int {
	var productCount int
	require.NoError(f.t, f.getDB().Get(&productCount, "SELECT COUNT(*) FROM aftersave_products WHERE name = ?", name))
	return productCount
}

func TestErrorPacketAfterCommitStoresOneProduct(t *testing.T) {
	t.Parallel()
	f, mysql := startServerBehindProxy(t)
	f.startWorker()
	const unlistedErrorNumber = 7777
	for _, errorNumber := range []int{2013, 1105, unlistedErrorNumber} {
		commitThenFail := "COMMIT;" + buildSignal(errorNumber, "HY000")
		name := f.generateName()
		mysql.replaceCommitOnce(name, commitThenFail)
		f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products",
			apptest.JSON{"name": name})
		require.Equal(t, 1, f.countProductsNamed(name), "error %d", errorNumber)

		name = f.generateName()
		key := rand.Text()
		mysql.replaceCommitOnce(name, commitThenFail)
		body := apptest.JSON{"name": name}
		f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products", body, "Idempotency-Key",
			key)
		f.getClient().WaitUntilProcessed(f.getClient().CreateProduct(body, "Idempotency-Key", key).ID)
		require.Equal(t, 1, f.countProductsNamed(name), "error %d", errorNumber)
	}
}

func TestCertificationConflictIsRetried(t *testing.T) {
	t.Parallel()
	f, mysql := startServerBehindProxy(t)

	// The batch fails once, and the save's own transaction twice.
	var remainingConflicts atomic.Int64
	remainingConflicts.Store(3)
	mysql.rewriteQueries(func(query string) string {
		if strings.Contains(query, "product.postprocess") && strings.Contains(query, "INTO aftersave_jobs") &&
			remainingConflicts.Add(-1) >= 0 {
			return "ROLLBACK;" + buildSignal(3101, "HY000")
		}
		return query
	})
	name := f.generateName()
	f.getClient().CreateProduct(apptest.JSON{"name": name})
	require.Negative(t, remainingConflicts.Load())
	require.Equal(t, 1, f.countProductsNamed(name))
}

func TestDatabaseRejectionReturns503(t *testing.T) {
	t.Parallel()
	f, mysql := startServerBehindProxy(t)
	for errorNumber, sqlState := range map[int]string{1203: "42000", 1047: "08S01", 9001: "HY000"} {
		mysql.rewriteQueries(func(string) string { return buildSignal(errorNumber, sqlState) })
		response := f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products",
			buildProductBody(f.generateName()))
		require.NotEmpty(t, response.Header.Get("Retry-After"))
		f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodGet, "/products", nil)
		f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodGet, "/readyz", nil)
	}
	mysql.rewriteQueries(func(query string) string { return query })
	f.getClient().CreateProduct(buildProductBody(f.generateName()))
}

func TestProcessesMigrateOnAClusterThatDeniesNamedLocks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	mysql.rewriteQueries(func(query string) string {
		if strings.Contains(query, "GET_LOCK") || strings.Contains(query, "LOCK TABLES") {
			return buildSignal(1105, "HY000")
		}
		return query
	})
	first := f.startProcess("serve", "--mysql", mysql.dsn)
	second := f.startProcess("serve", "--mysql", mysql.dsn)
	first.waitForListener()
	f.useServer(second)
	f.createProduct(buildProductBody(f.generateName()))
	f.auditState()
}

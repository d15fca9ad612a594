// Package testenv gives tests real databases, and starts the servers behind them.
package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
)

// These environment variables hold the addresses of the servers that withservers started.
const (
	MySQLVariable = "AFTERSAVE_TEST_MYSQL_ADDR"
	RedisVariable = "AFTERSAVE_TEST_REDIS_ADDR"
)

// Backend is an empty installation for one test. On SQLite, the MySQL and Redis fields are empty.
type Backend struct {
	DataDirectory string
	MySQL         string // It is a DSN.
	Redis         string // It is a URL.
}

// RunOnEachBackend runs test on SQLite, and on MySQL with Redis.
func RunOnEachBackend[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, test func(T, Backend)) {
	t.Run("sqlite", func(t T) { test(t, NewSQLiteBackend(t)) })
	t.Run("mysql", func(t T) { test(t, NewMySQLBackend(t)) })
}

// NewSQLiteBackend returns a backend in a temporary directory.
func NewSQLiteBackend(t testing.TB) Backend { return Backend{DataDirectory: t.TempDir()} }

// NewMySQLBackend returns a new schema on the run's servers, and skips the test when there are none.
func NewMySQLBackend(t testing.TB) Backend {
	mysql := os.Getenv(MySQLVariable)
	redis := os.Getenv(RedisVariable)
	if mysql == "" || redis == "" {
		Skip(t, "needs MariaDB and Redis, which `make test` starts")
	}
	return Backend{DataDirectory: t.TempDir(), MySQL: NewSchema(t, mysql), Redis: "redis://" + redis}
}

// NewSchema creates a schema on the server at addr, and a user with privileges on that schema only,
// and returns that user's DSN.
func NewSchema(t testing.TB, addr string) string {
	name := "test_" + strings.ToLower(rand.Text()[:12])
	account := fmt.Sprintf("'%s'@'127.0.0.1'", name)
	require.NoError(t, ExecAsRoot(addr, "CREATE DATABASE "+name, "CREATE USER "+account+" IDENTIFIED BY 'password'",
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP ON "+name+".* TO "+account))
	t.Cleanup(
		func() { _ = ExecAsRoot(addr, "DROP DATABASE "+name, "DROP USER "+account) },
	) // The server may have stopped.
	return fmt.Sprintf("%s:password@tcp(%s)/%s", name, addr, name)
}

// BuildFlags returns the command-line flags that select the backend.
func (b Backend) BuildFlags() []string {
	return []string{"--data", b.DataDirectory, "--mysql=" + b.MySQL, "--redis=" + b.Redis}
}

// Open connects to the backend until the test ends. Each call simulates a separate process.
func (b Backend) Open(t testing.TB) (*database.DB, *redisconn.Conn) {
	db, err := database.Open(t.Context(), database.Config{MySQL: b.MySQL, DataDirectory: b.DataDirectory})
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	redis, err := redisconn.Open(b.Redis, db.Instance(), zap.NewNop())
	require.NoError(t, err)
	t.Cleanup(func() { _ = redis.Close() })
	return db, redis
}

// GetSamplePath returns a path under $AFTERSAVE_SAMPLES, and skips the test when that is not set.
func GetSamplePath(t testing.TB, path ...string) string {
	root := os.Getenv("AFTERSAVE_SAMPLES")
	if root == "" {
		Skip(t, "needs the sample files in $AFTERSAVE_SAMPLES")
	}
	return filepath.Join(append([]string{root}, path...)...)
}

// Skip skips the test, and prints its name and reason even without -v.
func Skip(t testing.TB, reason string) {
	fmt.Printf("skipped %s: %s\n", t.Name(), reason)
	t.Skip(reason)
}

// WaitUntil polls until condition returns true. Its 90-second timeout only ends a failing test.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for pollInterval := time.Millisecond; !condition(); pollInterval = min(2*pollInterval, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", description)
		}
		time.Sleep(pollInterval)
	}
}

// ReadJobID returns the id that the job of kindName and key has, or would have. The kind must have a stored number.
func ReadJobID(t testing.TB, db *database.DB, kindName string, key int64) (id int64) {
	t.Helper()
	require.NoError(t, db.Get(&id, "SELECT number + 1000 * ? FROM aftersave_job_kinds WHERE name = ?", key, kindName))
	return id
}

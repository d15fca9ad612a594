package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestInvalidFlagFailsStartupWithOneLineError(t *testing.T) {
	t.Parallel()
	unusedAddress, err := testenv.FindFreeAddress()
	require.NoError(t, err)
	backend := testenv.NewSQLiteBackend(t)
	for _, flag := range []string{
		"--workers=-1", "--workers=many", "--log-format=xml", "--delay-target=0s", "--listen=nowhere",
		"--cors-origin=shop.example",
		"--public-url=shop.example", "--mysql=mysql://user:hunter2@db/shop", "--mysql=user:hunter2@db/shop",
		"--mysql=user:hunter2@tcp(" + unusedAddress + ")/shop",
		"--redis=localhost:6379", "--redis=redis://user:hunter2@a b", "--thumbnail-quality=0",
		"--smtp=smtp://127.0.0.1:25", "--data=/dev/null/data",
	} {
		output := apptest.RunCommand(t, "", apptest.BuildArguments("serve", backend, flag)...)
		name, _, _ := strings.Cut(flag, "=")
		assert.NotZero(t, output.Status, flag)
		assert.Contains(t, output.Err, name)
		assert.Equal(t, 1, strings.Count(output.Err, "\n"), output.Err)
		assert.NotContains(t, output.Err, "hunter2")
	}
}

func TestWorkNeverCreatesADatabase(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		output := apptest.RunCommand(t, "", apptest.BuildArguments("work", backend)...)
		assert.NotZero(t, output.Status)
		assert.Contains(t, output.Err, "start `serve` first")
		entries, err := os.ReadDir(backend.DataDirectory)
		require.NoError(t, err)
		assert.Empty(t, entries)
	})
}

func TestTokenIsGeneratedOnceWithOwnerOnlyPermissions(t *testing.T) {
	t.Parallel()
	backend := testenv.NewSQLiteBackend(t)
	first := apptest.StartServer(t, backend, "--token=")
	first.Stop()
	token, err := os.ReadFile(filepath.Join(backend.DataDirectory, "token"))
	require.NoError(t, err)
	for _, name := range []string{"token", "aftersave.db"} {
		info, err := os.Stat(filepath.Join(backend.DataDirectory, name))
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode().Perm(), name)
	}
	assert.NotContains(t, first.Log.String(), strings.TrimSpace(string(token)))

	second := apptest.StartServer(t, backend, "--token=")
	assert.Zero(
		t, apptest.RunCommand(t, "", "jobs", "list", "--server", second.URL, "--data", backend.DataDirectory).Status,
	)
	assert.Contains(t, second.RunCommand("jobs", "list").Err, "--token")
}

func TestServerSharesSchemaWithExistingTables(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	db := sqlx.MustOpen("mysql", backend.MySQL)
	defer db.Close()
	db.MustExec("ALTER DATABASE CHARACTER SET latin1")
	db.MustExec("CREATE TABLE products (name VARCHAR(20))")
	db.MustExec("INSERT INTO products VALUES ('own')")

	server := apptest.StartServer(t, backend, "--mysql-max-conns=2")
	assert.Equal(t, "김치 🥬", server.WaitUntilProcessed(server.CreateProduct(apptest.JSON{"name": "김치 🥬"}).ID).Name)
	var otherTables, names []string
	const query = `SELECT table_name FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_name NOT LIKE 'aftersave\_%'`
	require.NoError(t, db.Select(&otherTables, query))
	require.NoError(t, db.Select(&names, "SELECT name FROM products"))
	assert.Equal(t, []string{"products"}, otherTables)
	assert.Equal(t, []string{"own"}, names)
}

package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestProcessesStartConcurrentlyOnEmptyDatabase(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		f := newFixture(t, backend)
		for _, p := range []*process{f.startProcess("serve"), f.startProcess("serve"), f.startProcess("serve"),
			f.startProcess("serve")} {
			f.useServer(p)
		}
		var repeated []int64
		require.NoError(t, f.getDB().Select(&repeated,
			"SELECT version_id FROM aftersave_migrations GROUP BY version_id HAVING COUNT(*) > 1"))
		require.Empty(t, repeated)
		f.runUnderLoad(func(*workload) {})

		f.execStatement("INSERT INTO aftersave_migrations (version_id, is_applied) VALUES (9999, TRUE)")
		for _, subcommand := range []string{"serve", "work"} {
			requireStartupError(t, "run a newer aftersave", apptest.BuildArguments(subcommand, backend))
		}
	})
}

func TestWorkerWithDifferentStorageFailsToStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer()
	requireStartupError(t, "--storage", apptest.BuildArguments("work", f.backend, "--data", t.TempDir()))
}

func requireStartupError(t *testing.T, expectedMessage string, args []string) {
	output, err := runCommand(t, args...)
	require.EqualError(t, err, "exit status 1", output)
	require.Contains(t, output, expectedMessage)
}

package spreadsheet

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyStaleTempFilesAreRemoved(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	ages := map[string]time.Duration{
		tempPrefix + "1": 25 * time.Hour, tempPrefix + "2": time.Hour, "aftersave-data": 25 * time.Hour,
	}
	for name, age := range ages {
		path := filepath.Join(directory, name)
		require.NoError(t, os.MkdirAll(filepath.Join(path, "part"), 0o700))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	RemoveStaleTempFiles(directory)
	require.NoDirExists(t, filepath.Join(directory, tempPrefix+"1"))
	require.DirExists(t, filepath.Join(directory, tempPrefix+"2"))
	require.DirExists(t, filepath.Join(directory, "aftersave-data"))
}

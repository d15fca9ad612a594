package storage

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/testenv"
)

func TestProcessesMustShareOneStorage(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		openWithOptions := func(options Options) (*Store, error) { return Open(t.Context(), options, t.TempDir(), db) }
		shared := Options{Storage: t.TempDir()}
		other := Options{Storage: t.TempDir()}

		var starts errgroup.Group
		for range 4 {
			starts.Go(func() error {
				_, err := openWithOptions(shared)
				return err
			})
		}
		require.NoError(t, starts.Wait())

		_, err := openWithOptions(other)
		require.ErrorContains(t, err, shared.Storage, "the error contains the expected location")
		first, err := openWithOptions(shared)
		require.NoError(t, err, "a rejected process changes nothing")

		moved := Options{Storage: t.TempDir()}
		require.NoError(t, os.CopyFS(moved.Storage, os.DirFS(shared.Storage)))
		second, err := openWithOptions(moved)
		require.NoError(t, err, "storage can be moved by copying it")
		require.NoError(t, second.VerifyStamp(t.Context()))
		require.Error(t, first.VerifyStamp(t.Context()), "the source of the copy lacks the new stamp")

		_, err = openWithOptions(other)
		_, other.AdoptStorage, _ = strings.Cut(err.Error(), "--adopt-storage ")
		_, err = openWithOptions(other)
		require.NoError(t, err)
		_, err = openWithOptions(Options{Storage: t.TempDir(), AdoptStorage: other.AdoptStorage})
		require.Error(t, err, "a value of --adopt-storage is valid only once")
	})
}

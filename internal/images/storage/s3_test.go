//go:build servers

package storage

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestS3Backend(t *testing.T) {
	s3 := testenv.StartS3(t)
	runBackendSuite(t, func(t *testing.T) *Store { return openStore(t, s3.URL("shop/pictures")) })

	t.Run("a start-up error names its cause", func(t *testing.T) {
		db, _ := testenv.NewSQLiteBackend(t).Open(t)
		openLocation := func(storage string) error {
			_, err := Open(t.Context(), Options{Storage: storage}, t.TempDir(), db)
			return err
		}
		require.ErrorContains(t, openLocation(s3.URL("absent")), `no bucket "absent"`)
		err := openLocation("s3://" + testenv.S3Key + ":mistyped@shop?endpoint=http://" + s3.Addr)
		require.ErrorContains(t, err, "credentials")
		require.NotContains(t, err.Error(), "mistyped")

		require.NoError(t, openLocation(s3.URL("shop")))
		require.NoError(t, openLocation(s3.URL("shop/")), "another machine, the same bucket")
		require.ErrorContains(t, openLocation(s3.URL("shop/elsewhere")), "--adopt-storage")
	})

	t.Run("an outage is ErrUnavailable", func(t *testing.T) {
		store := openStore(t, s3.URL("shop"))
		s3.Kill()
		_, err := store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t, 100)))
		require.ErrorIs(t, err, ErrUnavailable)
		_, err = store.OpenOriginal(t.Context(), NewID())
		require.ErrorIs(t, err, ErrUnavailable)
		var listErr error
		for _, listErr = range store.ListFiles(t.Context(), 'a') {
		}
		require.ErrorIs(t, listErr, ErrUnavailable)
	})
}

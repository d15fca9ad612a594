package dedupe_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/dedupe"
	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestThrottleIgnoresRolledBackTransactions(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		var throttle dedupe.Throttle
		var allowed []bool
		for _, result := range []error{errors.New("roll back"), nil, nil} {
			err := db.Write(t.Context(), func(tx *database.Tx) error {
				allowed = append(allowed, throttle.AllowInTransaction(tx, db.Now(), time.Hour))
				return result
			})
			require.ErrorIs(t, err, result)
		}
		require.Equal(t, []bool{true, true, false}, allowed)
	})
}

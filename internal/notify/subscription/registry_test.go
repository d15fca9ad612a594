package subscription

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestWriteRequestsIgnoresTheResultOfARolledBackAttempt(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		registry := NewRegistry(NewStore(db), Validator{}, nil, nil)
		const address = "ann@example.com"
		key := hashEmail(address)
		requests := []parsedRequest{{Request: Request{Email: address}, addressKey: key, eventSet: OfferEvents}}
		var results []Result

		// The first attempt finds an opt-out, which its rollback removes.
		require.ErrorIs(t, db.Write(t.Context(), func(tx *database.Tx) (err error) {
			optOut := Recipient{Key: key, Address: address, Status: StatusUnsubscribed}
			require.NoError(t, insertMissingRecipients(t.Context(), tx, []Recipient{optOut}))
			results, err = registry.writeRequests(t.Context(), tx, requests)
			require.NoError(t, err)
			return errRollBack
		}), errRollBack)
		require.ErrorIs(t, results[0].Err, ErrOptedOut)

		require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) (err error) {
			results, err = registry.writeRequests(t.Context(), tx, requests)
			return err
		}))
		require.NoError(t, results[0].Err)
		require.True(t, results[0].Created)
	})
}

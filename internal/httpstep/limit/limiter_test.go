package limit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestLimitsHoldOverProcesses(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		firstDB, _ := backend.Open(t)
		secondDB, _ := backend.Open(t)
		first := New(firstDB)
		second := New(secondDB)
		const shortTimeout = 30 * time.Millisecond

		concurrent := Limit{Name: "concurrent", Concurrency: 1}
		release, err := first.Acquire(t.Context(), concurrent, true, time.Minute)
		require.NoError(t, err)
		_, err = second.Acquire(t.Context(), concurrent, true, shortTimeout)
		require.ErrorIs(t, err, ErrBusy)
		release()
		release, err = second.Acquire(t.Context(), concurrent, true, time.Minute)
		require.NoError(t, err)
		release()

		hourly := Limit{Name: "hourly", CallInterval: time.Hour}
		_, err = first.Acquire(t.Context(), hourly, true, time.Minute)
		require.NoError(t, err)
		_, err = second.Acquire(t.Context(), hourly, true, shortTimeout)
		require.ErrorIs(t, err, ErrBusy)
		hourly.CallInterval = time.Millisecond
		_, err = second.Acquire(t.Context(), hourly, true, time.Minute)
		require.NoError(t, err, "a raised rate applies at once")
	})
}

func TestGrantsRespectTheConcurrencyAndTheRate(t *testing.T) {
	testenv.CheckProperty(t, 200, func(r *rapid.T) {
		limit := Limit{
			Concurrency:  rapid.IntRange(1, 4).Draw(r, "concurrency"),
			CallInterval: time.Duration(rapid.IntRange(0, 2000).Draw(r, "interval")) * time.Millisecond,
		}
		horizons := rapid.SampledFrom([]time.Duration{lowPriorityHorizon, highPriorityHorizon})
		state := usage{permits: map[int64]database.Time{}}
		var now, earliestStart database.Time
		var runningIDs []int64
		for id := range int64(50) {
			now = now.Add(time.Duration(rapid.IntRange(0, 150).Draw(r, "elapsed")) * time.Millisecond)
			if len(runningIDs) > 0 && rapid.Bool().Draw(r, "release") {
				state.applyRequest(request{action: actionRelease, limit: limit, permitID: runningIDs[0]}, now)
				runningIDs = runningIDs[1:]
			}
			result := state.applyRequest(request{limit: limit, permitID: id, horizon: horizons.Draw(r, "horizon")}, now)
			if !result.isGranted {
				require.True(r, len(runningIDs) == limit.Concurrency || earliestStart > now, "denied without a reason")
				require.Greater(r, result.waitUntil, now)
				continue
			}
			runningIDs = append(runningIDs, id)
			require.LessOrEqual(r, len(runningIDs), limit.Concurrency)
			require.GreaterOrEqual(r, result.waitUntil, max(now, earliestStart))
			earliestStart = result.waitUntil.Add(limit.CallInterval)
		}
		state.deleteExpiredPermits(now.Add(permitLifetime))
		require.Empty(r, state.permits, "the permits of a dead process expire")
	})
}

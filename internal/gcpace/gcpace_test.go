package gcpace

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPercentRisesOnlyForFrequentCollectionsOfSmallHeap(t *testing.T) {
	var p pacer
	now := time.Now()
	collectAfter := func(wait time.Duration, megabytes uint64) int {
		now = now.Add(wait)
		return p.computePercent(now, megabytes<<20)
	}
	for range busyCollectionCount {
		require.Equal(t, 100, collectAfter(time.Millisecond, 4))
	}
	require.Equal(t, 800, collectAfter(time.Millisecond, 1))
	require.Equal(t, 300, collectAfter(time.Millisecond, 10))
	require.Equal(t, 100, collectAfter(time.Millisecond, 100))
	require.Equal(t, largeHeapPercent, collectAfter(time.Millisecond, 500))
	require.Equal(t, 100, collectAfter(2*time.Minute, 4))
	require.Positive(t, readScannedBytes())
}

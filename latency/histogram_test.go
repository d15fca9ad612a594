package latency

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestPercentilesOfAddedHistogramsMatchSorting(t *testing.T) {
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		micros := rapid.SliceOfN(rapid.Int64Range(0, 3e11), 1, 200).Draw(t, "micros")
		var histograms [2]Histogram
		for i, m := range micros {
			histograms[i%2].Observe(time.Duration(m) * time.Microsecond)
		}
		histograms[0].Add(histograms[1])
		actual := histograms[0].ComputeSummary()

		slices.Sort(micros)
		require.EqualValues(t, len(micros), actual.Count)
		require.Equal(t, float64(micros[len(micros)-1])/1000, actual.Max)
		for q, value := range map[float64]float64{0.5: actual.P50, 0.95: actual.P95, 0.99: actual.P99} {
			expected := float64(micros[int(math.Ceil(q*float64(len(micros))))-1]) / 1000
			require.InDelta(t, expected, value, expected*0.016)
		}
	})
}

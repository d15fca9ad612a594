package admin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/ops/monitor"
	"aftersave/latency"
)

func TestChartsComputeLabelsAndCoordinates(t *testing.T) {
	points := make([]monitor.Point, 4)
	for i, delayMS := range []float64{1, 100, 0, 10_000} {
		delay := latency.Summary{Count: int64(delayMS), P50: delayMS, P95: delayMS, Max: delayMS}
		points[i] = monitor.Point{Start: time.Unix(60*int64(i), 0), Delay: delay}
	}
	points[1].Arrivals = 70
	points[3].Completions = 20
	english := &language{}

	delays := english.buildDelayChart(points, 1000)
	require.Equal(t, []string{"10 s", "1 s", "100 ms", "10 ms", "1 ms"}, delays.YLabels)
	require.Equal(t, "M0.2 100.0h.6L1.5 50.0M3.2 0.0h.6", delays.P95Path)
	require.InDelta(t, 25, delays.TargetY, 0.01)
	require.Equal(t, []string{"4 min ago", "2 min ago", "now"}, delays.XLabels)

	throughput := english.buildThroughputChart(points)
	require.Equal(t, []string{"80", "60", "40", "20", "0"}, throughput.YLabels)
	require.Equal(t, "M1.1 100v-87.5h.4V100z", throughput.ArrivalsPath)
	require.Equal(t, "M3.5 100v-25.0h.4V100z", throughput.CompletionsPath)
}

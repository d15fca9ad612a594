package admin

import (
	"fmt"
	"math"
	"strings"

	"aftersave/internal/ops/monitor"
	"aftersave/latency"
)

// minChartDelayMS is the lower bound of the delay chart's y axis.
const minChartDelayMS = 0.1

// delayChart is a line chart with a logarithmic y axis, because delays range from microseconds to minutes.
type delayChart struct {
	chart
	P50Path string
	P95Path string
	MaxPath string
	TargetY float64
}

// logScale is a y axis from 10^minExponent to 10^maxExponent milliseconds.
type logScale struct{ minExponent, maxExponent float64 }

func (l *language) buildDelayChart(points []monitor.Point, targetMS float64) delayChart {
	scale := newLogScale(points, targetMS)
	var yLabels []string
	for exponent := scale.maxExponent; exponent >= scale.minExponent; exponent-- {
		yLabels = append(yLabels, l.formatDuration(math.Pow(10, exponent)))
	}
	result := delayChart{
		chart:   l.newChart(points, yLabels, l.describeDelay),
		P50Path: scale.buildLinePath(points, func(delay latency.Summary) float64 { return delay.P50 }),
		P95Path: scale.buildLinePath(points, func(delay latency.Summary) float64 { return delay.P95 }),
		MaxPath: scale.buildLinePath(points, func(delay latency.Summary) float64 { return delay.Max }),
		TargetY: scale.computeY(targetMS),
	}
	result.IsEmpty = result.MaxPath == ""
	return result
}

func (l *language) describeDelay(point monitor.Point) string {
	delay := point.Delay
	if delay.Count == 0 {
		return l.Translate("no saves")
	}
	return l.Translate("p50 %s, p95 %s, max %s",
		l.formatDuration(delay.P50), l.formatDuration(delay.P95), l.formatDuration(delay.Max))
}

// newLogScale returns the smallest scale that includes 1 ms, targetMS and the delays of points.
func newLogScale(points []monitor.Point, targetMS float64) logScale {
	minMS := 1.0
	maxMS := targetMS
	for _, point := range points {
		if point.Delay.Count > 0 {
			minMS = min(minMS, max(point.Delay.P50, minChartDelayMS))
			maxMS = max(maxMS, point.Delay.Max)
		}
	}
	minExponent := math.Floor(math.Log10(minMS))
	return logScale{minExponent: minExponent, maxExponent: max(math.Ceil(math.Log10(maxMS)), minExponent+1)}
}

func (s logScale) computeY(delayMS float64) float64 {
	exponent := max(math.Log10(delayMS), s.minExponent)
	return chartHeight * (s.maxExponent - exponent) / (s.maxExponent - s.minExponent)
}

// buildLinePath returns an SVG path with a gap at each point that has no saves. Each subpath starts with a short
// horizontal segment, so that an isolated point is visible.
func (s logScale) buildLinePath(points []monitor.Point, getDelayMS func(latency.Summary) float64) string {
	var path strings.Builder
	for i, point := range points {
		if point.Delay.Count == 0 {
			continue
		}
		y := s.computeY(getDelayMS(point.Delay))
		if i > 0 && points[i-1].Delay.Count > 0 {
			fmt.Fprintf(&path, "L%d.5 %.1f", i, y)
		} else {
			fmt.Fprintf(&path, "M%d.2 %.1fh.6", i, y)
		}
	}
	return path.String()
}

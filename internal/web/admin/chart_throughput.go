package admin

import (
	"fmt"
	"strings"

	"aftersave/internal/ops/monitor"
)

const (
	throughputIntervalCount = 4
	minBarHeight            = 0.8
)

// throughputChart is a bar chart of the products that were queued and completed in each interval.
type throughputChart struct {
	chart
	ArrivalsPath    string
	CompletionsPath string
}

func (l *language) buildThroughputChart(points []monitor.Point) throughputChart {
	var maxCount int64
	arrivalCounts := make([]int64, len(points))
	completionCounts := make([]int64, len(points))
	for i, point := range points {
		maxCount = max(maxCount, point.Arrivals, point.Completions)
		arrivalCounts[i] = point.Arrivals
		completionCounts[i] = point.Completions
	}
	tickInterval := roundUpTickInterval((maxCount + throughputIntervalCount - 1) / throughputIntervalCount)
	axisMax := throughputIntervalCount * tickInterval
	var yLabels []string
	for count := axisMax; count >= 0; count -= tickInterval {
		yLabels = append(yLabels, formatInteger(count))
	}
	result := throughputChart{
		chart:           l.newChart(points, yLabels, l.describeThroughput),
		ArrivalsPath:    buildBarPath(arrivalCounts, axisMax, 0.1),
		CompletionsPath: buildBarPath(completionCounts, axisMax, 0.5),
	}
	result.IsEmpty = maxCount == 0
	return result
}

func (l *language) describeThroughput(point monitor.Point) string {
	return l.Translate("%s arrived, %s completed", formatInteger(point.Arrivals), formatInteger(point.Completions))
}

// buildBarPath returns an SVG path with a bar of width 0.4 for each positive count, at its index plus xOffset.
func buildBarPath(counts []int64, axisMax int64, xOffset float64) string {
	var path strings.Builder
	for i, count := range counts {
		if count > 0 {
			height := max(chartHeight*float64(count)/float64(axisMax), minBarHeight)
			fmt.Fprintf(&path, "M%.1f 100v-%.1fh.4V100z", float64(i)+xOffset, height)
		}
	}
	return path.String()
}

// roundUpTickInterval returns the smallest value in the series 1, 2, 5, 10, 20, 50, ... that is at least minimum.
func roundUpTickInterval(minimum int64) int64 {
	for magnitude := int64(1); ; magnitude *= 10 {
		for _, digit := range []int64{1, 2, 5} {
			if digit*magnitude >= minimum {
				return digit * magnitude
			}
		}
	}
}

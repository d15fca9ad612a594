package admin

import (
	"time"

	"aftersave/internal/ops/monitor"
	"aftersave/latency"
)

// chartHeight is the height of a chart's SVG view box, in which each point is one unit wide.
const chartHeight = 100

// chart holds the axes of a chart. The page scales the SVG, so labels are HTML text outside it.
type chart struct {
	IsEmpty bool
	// YLabels are evenly spaced, from top to bottom.
	YLabels []string
	// GridLines has the y coordinate of each of YLabels.
	GridLines []float64
	// XLabels are evenly spaced, from left to right.
	XLabels []string
	// Tooltips has one text for each point.
	Tooltips []string
}

// newChart requires at least two points and two yLabels. The last point is the current interval.
func (l *language) newChart(points []monitor.Point, yLabels []string, describePoint func(monitor.Point) string) chart {
	axes := chart{YLabels: yLabels}
	for i := range yLabels {
		axes.GridLines = append(axes.GridLines, chartHeight*float64(i)/float64(len(yLabels)-1))
	}
	interval := points[1].Start.Sub(points[0].Start)
	totalDuration := interval * time.Duration(len(points))
	axes.XLabels = []string{l.formatAge(totalDuration), l.formatAge(totalDuration / 2), l.formatAge(0)}
	for i, point := range points {
		age := interval * time.Duration(len(points)-1-i)
		axes.Tooltips = append(axes.Tooltips, l.formatAge(age)+" · "+describePoint(point))
	}
	return axes
}

func (l *language) formatAge(age time.Duration) string {
	if age == 0 {
		return l.Translate("now")
	}
	return l.Translate("%s ago", l.formatDuration(latency.ConvertToMilliseconds(age)))
}

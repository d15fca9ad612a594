package admin

import "aftersave/jobs"

// minBarWidthPercent keeps the bar of a very short step visible.
const minBarWidthPercent = 1.5

// timelineBar is the duration of one step in the timeline of a product's processing.
type timelineBar struct {
	Name         string
	DurationMS   float64
	StartPercent float64
	WidthPercent float64
}

// BuildTimeline returns a bar for the time in the queue and one for each finished step, or nil before the job starts.
func (f productForm) BuildTimeline() []timelineBar {
	processing := f.Product.Processing
	if processing.WaitMS == 0 && len(processing.Steps) == 0 {
		return nil
	}
	steps := append([]jobs.StepTiming{{Name: "wait", MS: processing.WaitMS}}, processing.Steps...)
	var totalMS float64
	for _, step := range steps {
		totalMS += step.MS
	}
	percentPerMS := (100 - minBarWidthPercent) / max(totalMS, 0.001)
	bars := make([]timelineBar, len(steps))
	var startMS float64
	for i, step := range steps {
		bars[i] = timelineBar{
			Name:         step.Name,
			DurationMS:   step.MS,
			StartPercent: startMS * percentPerMS,
			WidthPercent: max(step.MS*percentPerMS, minBarWidthPercent),
		}
		startMS += step.MS
	}
	return bars
}

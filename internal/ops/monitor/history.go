package monitor

import (
	"context"
	"time"

	"aftersave/internal/database"
	"aftersave/latency"
)

// history aggregates the samples of all processes over the last hour or day.
type history struct {
	period Period
	total  latency.JobCountersList
	// baseline sums the saves of the completed intervals that were on time.
	baseline latency.JobCounters
}

func (m *Monitor) readHistory(ctx context.Context, r resolution, now database.Time) (history, error) {
	samples, err := readSamples(ctx, m.db, r, now)
	if err != nil {
		return history{}, err
	}
	byStart := map[database.Time]latency.JobCountersList{}
	for _, s := range samples {
		counters := byStart[s.takenAt]
		counters.Add(s.Counters)
		byStart[s.takenAt] = counters
	}
	var h history
	for age := r.rowCount - 1; age >= 0; age-- {
		start := r.truncateTime(now).Add(-time.Duration(age) * r.width)
		counters := byStart[start]
		saves := counters.SumByKind(m.config.SaveKind, latency.SourceSave)
		h.period.Points = append(h.period.Points, Point{Start: start.UTC(), Delay: saves.Delay.ComputeSummary(),
			Arrivals: max(m.countArrivals(counters), 0), Completions: m.countCompletions(counters)})
		h.total.Add(counters)
		if age > 0 && !saves.IsLate(m.recorder.GetDelayTarget()) {
			h.baseline.Add(&saves)
		}
	}
	h.period.Kinds = h.total.SummarizeDelays()
	h.period.Steps = summarizeSteps(h.total.SumByKind(m.config.SaveKind, ""))
	return h, nil
}

func summarizeSteps(counters latency.JobCounters) []Step {
	var all time.Duration
	for _, step := range counters.Steps {
		all += step.Duration
	}
	steps := make([]Step, len(counters.Steps))
	for i, step := range counters.Steps {
		steps[i] = Step{
			Name:   step.Name,
			Count:  step.Count,
			MeanMS: latency.ConvertToMilliseconds(step.ComputeMean()),
			Share:  computeFraction(step.Duration, all),
		}
	}
	return steps
}

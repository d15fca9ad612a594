package latency

import (
	"slices"
	"time"
)

const maxWorstMinutes = 5

// LogReport holds the delay statistics and the diagnosis of a set of logs.
type LogReport struct {
	Lines    int64       `json:"lines"`
	JobLines int64       `json:"job_lines"`
	From     time.Time   `json:"from,omitzero"`
	To       time.Time   `json:"to,omitzero"`
	Kinds    []KindDelay `json:"kinds"`

	// The remaining fields cover only jobs with SourceSave.
	WorstMinutes []MinuteDelay `json:"worst_minutes"`
	Histogram    []Bar         `json:"histogram"`
	Diagnosis    Diagnosis     `json:"verdict"`
	// DiagnosedAt is the time of the highest delay. It is zero if saves were never late.
	DiagnosedAt time.Time `json:"verdict_at,omitzero"`

	shopKinds map[string]bool
}

// MinuteDelay is the delay of the saves that started in one minute.
type MinuteDelay struct {
	Minute time.Time `json:"minute"`
	Summary
}

// Bar counts the delays from FromMS up to the FromMS of the next Bar.
type Bar struct {
	FromMS float64 `json:"from_ms"`
	Count  int64   `json:"count"`
}

// BuildReport summarizes all lines that Read has parsed.
func (r *LogReader) BuildReport() LogReport {
	saves := r.counters.SumByKind(r.saveKind, SourceSave)
	report := LogReport{Lines: r.lineCount, JobLines: r.jobLineCount, From: r.firstTime, To: r.lastTime,
		Kinds: r.counters.SummarizeDelays(), Histogram: saves.Delay.buildBars(), WorstMinutes: []MinuteDelay{},
		shopKinds: r.shopKinds}
	slices.SortStableFunc(report.Kinds, func(a, b KindDelay) int { return r.rankRow(a) - r.rankRow(b) })
	worst := r.minutes.sortByDelayDescending()
	for _, m := range worst[:min(len(worst), maxWorstMinutes)] {
		if m.Delay.Count > 0 {
			report.WorstMinutes = append(
				report.WorstMinutes, MinuteDelay{Minute: m.startTime, Summary: m.Delay.ComputeSummary()},
			)
		}
	}
	late := len(worst) > 0 && worst[0].IsLate(r.target)
	switch {
	case r.warning != nil && (!late || !r.warning.diagnosis.isRecovering()):
		report.Diagnosis = r.warning.diagnosis
		report.DiagnosedAt = r.warning.loggedAt
	case late:
		report.Diagnosis = Diagnose(r.minutes.buildEvidence(worst[0]))
		report.DiagnosedAt = worst[0].startTime
	default:
		report.Diagnosis = Diagnose(Evidence{Target: r.target, Saves: saves, Workers: 1})
		// The worker count can be inferred only from a backlog.
		report.Diagnosis.Workers = 0
	}
	return report
}

// rankRow puts saves first, then the other sources of their kind, the other work of the shop, and maintenance.
func (r *LogReader) rankRow(delay KindDelay) int {
	switch {
	case !r.shopKinds[delay.Kind]:
		return 3
	case delay.Kind != r.saveKind:
		return 2
	case delay.Source != SourceSave:
		return 1
	}
	return 0
}

// IsEmpty reports whether the logs contained neither a job line nor a logged diagnosis.
func (r LogReport) IsEmpty() bool { return r.JobLines == 0 && r.DiagnosedAt.IsZero() }

// buildBars regroups the histogram by powers of ten, without empty bars at either end.
func (h Histogram) buildBars() []Bar {
	bars := []Bar{{FromMS: 0}, {FromMS: 1}, {FromMS: 10}, {FromMS: 100}, {FromMS: 1e3}, {FromMS: 1e4}, {FromMS: 1e5}}
	for bucket, count := range h.Buckets {
		i := len(bars) - 1
		for bars[i].FromMS > ConvertToMilliseconds(getBucketMidpoint(bucket)) {
			i--
		}
		bars[i].Count += count
	}
	for len(bars) > 0 && bars[0].Count == 0 {
		bars = bars[1:]
	}
	for len(bars) > 0 && bars[len(bars)-1].Count == 0 {
		bars = bars[:len(bars)-1]
	}
	return bars
}

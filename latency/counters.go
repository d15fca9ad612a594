package latency

import (
	"cmp"
	"slices"
	"time"
)

// JobCounters aggregates the jobs of one kind and source over a time window. It is stored as JSON in the monitor's
// samples.
type JobCounters struct {
	Kind     string `json:"kind"`
	Source   string `json:"source"`
	Enqueued int64  `json:"enqueued,omitempty"`
	// Merged is recorded with an empty Source, because a merged job can have several sources.
	Merged int64     `json:"merged,omitempty"`
	Delay  Histogram `json:"delay"`
	// Finished counts the completed attempts, except those that were deferred.
	Finished int64 `json:"finished,omitempty"`
	// Retried counts the attempts whose outcome is "retry".
	Retried int64 `json:"retried,omitempty"`
	// Run is the total run time of all attempts.
	Run   time.Duration `json:"run,omitempty"`
	Steps []StepTotal   `json:"steps,omitempty"`
}

// StepTotal holds the execution count and the total duration of one step.
type StepTotal struct {
	Name     string        `json:"name"`
	Count    int64         `json:"count"`
	Duration time.Duration `json:"took"`
}

// JobCountersList holds one JobCounters for each kind and source. It is a slice, because there are few combinations.
type JobCountersList []*JobCounters

func (all *JobCountersList) getOrCreate(kind, source string) *JobCounters {
	for _, t := range *all {
		if t.Kind == kind && t.Source == source {
			return t
		}
	}
	t := &JobCounters{Kind: kind, Source: source}
	*all = append(*all, t)
	return t
}

func (t *JobCounters) recordResult(result Result) {
	if result.Outcome != outcomeDeferred {
		t.Finished++
	}
	t.Run += result.Run
	if result.Outcome == outcomeRetry {
		t.Retried++
	}
	for _, step := range result.Steps {
		t.addStep(StepTotal{Name: step.Name, Count: 1, Duration: step.Duration})
	}
}

func (t *JobCounters) addStep(step StepTotal) {
	i := slices.IndexFunc(t.Steps, func(s StepTotal) bool { return s.Name == step.Name })
	if i < 0 {
		t.Steps = append(t.Steps, step)
		return
	}
	t.Steps[i].Count += step.Count
	t.Steps[i].Duration += step.Duration
}

// Add adds the counts and durations of other to t.
func (t *JobCounters) Add(other *JobCounters) {
	t.Enqueued += other.Enqueued
	t.Merged += other.Merged
	t.Delay.Add(other.Delay)
	t.Finished += other.Finished
	t.Retried += other.Retried
	t.Run += other.Run
	for _, step := range other.Steps {
		t.addStep(step)
	}
}

// Add merges each element of others into the element with the same kind and source.
func (all *JobCountersList) Add(others JobCountersList) {
	for _, other := range others {
		all.getOrCreate(other.Kind, other.Source).Add(other)
	}
}

// SumByKind returns the total for kind and source. An empty source matches every source.
func (all JobCountersList) SumByKind(kind, source string) JobCounters {
	sum := JobCounters{Kind: kind, Source: source}
	for _, t := range all {
		if t.Kind == kind && (source == "" || t.Source == source) {
			sum.Add(t)
		}
	}
	return sum
}

// IsLate reports whether the 95th percentile of the delay exceeds target.
func (t *JobCounters) IsLate(target time.Duration) bool {
	return t.Delay.Max > target && t.Delay.ComputeSummary().P95 > ConvertToMilliseconds(target)
}

// ComputeMean returns the mean duration of the step, or 0 if it never ran.
func (s StepTotal) ComputeMean() time.Duration { return s.Duration / time.Duration(max(s.Count, 1)) }

// KindDelay is the delay of one kind and source.
type KindDelay struct {
	Kind   string `json:"kind"`
	Source string `json:"source"`
	Summary
}

// SummarizeDelays returns the delay summary of each element with at least one started job, sorted by kind and source.
func (all JobCountersList) SummarizeDelays() []KindDelay {
	delays := []KindDelay{}
	for _, t := range all {
		if t.Delay.Count > 0 {
			delays = append(delays, KindDelay{Kind: t.Kind, Source: t.Source, Summary: t.Delay.ComputeSummary()})
		}
	}
	slices.SortFunc(delays, func(a, b KindDelay) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Source, b.Source))
	})
	return delays
}

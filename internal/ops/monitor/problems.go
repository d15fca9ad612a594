package monitor

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"aftersave/jobs"
	"aftersave/latency"
)

// ProblemFinder returns the problems of one feature, if it has any. A problem's Kind replaces the generic report
// of that kind's failing jobs.
type ProblemFinder func(context.Context) ([]latency.Problem, error)

// listProblems returns the problems of the features and of the queue, sorted by decreasing severity.
func (m *Monitor) listProblems(ctx context.Context, stats jobs.Stats) ([]latency.Problem, error) {
	found, err := m.problems.getOrLoad(func() ([]latency.Problem, error) { return m.runProblemFinders(ctx) })
	if err != nil {
		return nil, err
	}
	problems := append([]latency.Problem{}, found...)
	for _, kind := range stats.Queues {
		if kind.Paused {
			problems = append(problems, describePausedKind(kind))
		}
		isCovered := slices.ContainsFunc(found, func(problem latency.Problem) bool { return problem.Kind == kind.Name })
		if kind.Retrying+kind.Failed > 0 && !isCovered {
			problems = append(problems, describeFailingKind(kind))
		}
	}
	order := []latency.Severity{latency.SeverityCritical, latency.SeverityWarning, latency.SeverityNotice}
	slices.SortStableFunc(problems, func(a, b latency.Problem) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	return problems, nil
}

func (m *Monitor) runProblemFinders(ctx context.Context) ([]latency.Problem, error) {
	var problems []latency.Problem
	for _, findProblems := range append([]ProblemFinder{m.findSourceProblems}, m.config.ProblemFinders...) {
		found, err := findProblems(ctx)
		if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
	}
	return problems, nil
}

func describePausedKind(kind jobs.KindStats) latency.Problem {
	return latency.Problem{
		Cause:    latency.CauseKindPaused,
		Severity: latency.SeverityWarning,
		Kind:     kind.Name,
		Waiting:  kind.Waiting,
		Sentence: fmt.Sprintf("%[1]s is paused, with %[2]s waiting: run `aftersave jobs resume %[1]s`.",
			kind.Name, english.Plural(int(kind.Waiting), "job", "")),
	}
}

func describeFailingKind(kind jobs.KindStats) latency.Problem {
	problem := latency.Problem{
		Cause:    latency.CauseJobsFailing,
		Severity: latency.SeverityNotice,
		Kind:     kind.Name,
		Retrying: kind.Retrying,
		Failed:   kind.Failed,
		Sentence: fmt.Sprintf("Jobs of %[1]s are failing (%[2]d retrying, %[3]d failed): "+
			"`aftersave jobs list --kind %[1]s` shows the errors.", kind.Name, kind.Retrying, kind.Failed),
	}
	if kind.Retrying > 0 {
		problem.Severity = latency.SeverityWarning
	}
	return problem
}

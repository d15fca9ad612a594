package httpstep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"aftersave/jobs"
	"aftersave/latency"
)

// FindProblems reports each endpoint that a running process is backing off from, and, in a copy of the database,
// each one that waits for outbound requests to be enabled.
func (s *Service) FindProblems(ctx context.Context) ([]latency.Problem, error) {
	rows, err := readDeclarations(ctx, s.DB, s.DB.Now())
	if err != nil {
		return nil, err
	}
	failures := map[jobs.Resource]string{}
	for _, row := range rows {
		for resource, failure := range row.Failures {
			failures[resource] = cmp.Or(failures[resource], failure)
		}
	}
	if len(failures) == 0 {
		return nil, nil
	}
	isOutboundEnabled, err := s.DB.IsOutboundEnabled(ctx)
	if err != nil {
		return nil, err
	}
	var problems []latency.Problem
	for _, resource := range slices.Sorted(maps.Keys(failures)) {
		switch {
		case !isOutboundEnabled:
			problems = append(problems, latency.Problem{
				Cause:    latency.CauseOutboundDisabled,
				Severity: latency.SeverityNotice,
				Resource: string(resource),
				Sentence: fmt.Sprintf("This database is a copy, so %s is not called and its jobs wait; "+
					"if it replaces the original, run `aftersave outbound enable`.", resource),
			})
		case failures[resource] != "":
			problems = append(problems, latency.Problem{
				Cause:    latency.CauseEndpointFailing,
				Severity: latency.SeverityWarning,
				Resource: string(resource),
				Error:    failures[resource],
				Sentence: fmt.Sprintf("The endpoint of %s is failing (%s): fix it, and its jobs resume by themselves.",
					resource, failures[resource]),
			})
		}
	}
	return problems, nil
}

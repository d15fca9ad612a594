package httpstep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"aftersave/internal/httpstep/config"
	"aftersave/internal/httpstep/payload"
	"aftersave/jobs"
)

// ListKinds returns the kind of each job in the pipeline file.
func (s *Service) ListKinds() []jobs.Kind {
	kinds := make([]jobs.Kind, len(s.file.Jobs))
	for i, declared := range s.file.Jobs {
		var steps []jobs.Step[*payload.Payload]
		for _, step := range declared.Steps {
			steps = append(steps, s.newJobStep(s.endpoints[declared.Name][step.Name]))
		}
		steps = append(steps, jobs.Step[*payload.Payload]{Name: handoverStep, Run: s.handOverJob})
		kinds[i] = jobs.Kind{
			Name:        declared.Name,
			Resource:    steps[0].Resource,
			RetryPolicy: declared.RetryPolicy,
			Timeout:     s.ComputeTimeout(declared.Name),
			OnEnd:       s.payloads.EndJobs,
			OnCancel:    s.payloads.CancelJobs,
			Plan:        jobs.NewPlan(s.loadPayload, steps...),
		}
	}
	return kinds
}

// ComputeTimeout returns the timeout of one attempt of the named kind, which covers those of its HTTP steps.
func (s *Service) ComputeTimeout(kind string) time.Duration {
	timeout := jobs.DefaultTimeout
	for _, endpoint := range s.endpoints[kind] {
		timeout += endpoint.step.Timeout + maxLimitWait
	}
	return timeout
}

func (s *Service) loadPayload(ctx context.Context, job *jobs.Job) (*payload.Payload, error) {
	loaded, err := s.payloads.LoadForJob(ctx, job)
	if errors.Is(err, payload.ErrKeyBusy) {
		return nil, jobs.Defer(pollInterval, err)
	}
	return loaded, err
}

func (s *Service) newJobStep(e *endpoint) jobs.Step[*payload.Payload] {
	run := func(ctx context.Context, job *jobs.Job, p *payload.Payload) error {
		// A restored backup can reuse an id, but not with the same time.
		body := call{Key: p.Key, identity: fmt.Sprint(p.ID, "/", p.DueAt)}
		if len(p.Data) > 0 {
			body.Data = p.Data
		}
		return s.callEndpoint(ctx, job, e, func() (call, error) { return body, nil })
	}
	return jobs.Step[*payload.Payload]{Name: e.step.Name, Resource: e.resource, Run: run}
}

// findJob returns the declaration of the named kind, or nil.
func (s *Service) findJob(kind string) *config.Job {
	index := slices.IndexFunc(s.file.Jobs, func(job config.Job) bool { return job.Name == kind })
	if index < 0 {
		return nil
	}
	return &s.file.Jobs[index]
}

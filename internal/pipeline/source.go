package pipeline

import (
	"aftersave/internal/source"
	"aftersave/internal/source/outbox"
	"aftersave/jobs"
)

// listOutboxKinds returns the kinds that consume the shop's outbox, if the process reads it. They can be dropped after
// a failure, because their work stays in the outbox, whose poller enqueues them again.
func (p *Pipeline) listOutboxKinds() []jobs.Kind {
	if p.Source == nil {
		return nil
	}
	kinds := []jobs.Kind{{
		Name: outbox.DispatchKind, RetryPolicy: jobs.RetryBestEffort,
		Plan: jobs.NewSingleStepPlan("enqueue", p.Source.Dispatcher.Run),
	}}
	if p.Source.HasView() {
		kinds = append(kinds, jobs.Kind{
			Name: source.SyncKind, RetryPolicy: jobs.RetryBestEffort,
			Plan: jobs.NewSingleStepPlan("sync", p.Source.SyncProducts),
		})
	}
	return kinds
}

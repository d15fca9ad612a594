package jobs

import (
	"context"
	"slices"
	"time"

	"aftersave/internal/database"
)

// Kind describes one type of job. There is at most one job for each kind and key.
type Kind struct {
	Name string
	// Resource is the queue of a new job, which holds one of its slots until a step acquires another.
	// The default is ResourceDatabase.
	Resource Resource
	// KeyField is the name of the key in log lines, such as product_id. If it is empty, the key is not logged.
	KeyField    string
	RetryPolicy RetryPolicy
	// Timeout limits one attempt. The default, 0, means DefaultTimeout.
	Timeout time.Duration
	// Interval, unless 0, makes the kind periodic: its job with key 0 runs again this long after each run.
	Interval time.Duration
	// KeepTimeline stores the step timings of each key's last run, for Queue.ReadStatuses.
	KeepTimeline bool
	// Outbound marks a kind that sends to other systems. In a copy of the database, its jobs wait
	// until DB.EnableOutbound is called.
	Outbound bool
	// OnCancel, unless nil, runs in the transaction in which an operator cancels the jobs of keys.
	OnCancel func(ctx context.Context, tx *database.Tx, keys []int64) error
	// OnEnd, unless nil, runs in the transaction in which the jobs of keys are done or dropped or, with hasFailed,
	// kept as failed. It may enqueue jobs.
	OnEnd func(ctx context.Context, tx *database.Tx, keys []int64, hasFailed bool) error
	Plan  Plan
}

// Step is one part of a job. Its name is stored as the checkpoint, and its duration is logged as NAME_ms.
// A step can run more than once, so its effects outside the database must be idempotent.
type Step[T any] struct {
	Name string
	Run  func(ctx context.Context, job *Job, subject T) error
	// Resource, unless empty, is what Run takes a slot of, through Job.AcquireSlot, once it has found work to do.
	// A step that takes no slot must only use the database; it shares a commit with the steps around it.
	Resource Resource
}

// Plan holds the ordered steps of a kind, and hides the type of their subject.
type Plan struct {
	steps       []plannedStep
	loadSubject func(context.Context, *Job) (stepRunner, error)
}

type plannedStep struct {
	name     string
	resource Resource
}

// stepRunner runs the step at index on the subject that was loaded for this attempt.
type stepRunner func(ctx context.Context, index int) error

// NewPlan returns a plan whose steps share the subject that load reads once for each attempt.
func NewPlan[T any](load func(context.Context, *Job) (T, error), steps ...Step[T]) Plan {
	var plan Plan
	plan.loadSubject = func(ctx context.Context, job *Job) (stepRunner, error) {
		subject, err := load(ctx, job)
		return func(ctx context.Context, index int) error { return steps[index].Run(ctx, job, subject) }, err
	}
	for _, step := range steps {
		plan.steps = append(plan.steps, plannedStep{name: step.Name, resource: step.Resource})
	}
	return plan
}

// NewSingleStepPlan returns a plan that has one step and no subject.
func NewSingleStepPlan(name string, run func(context.Context, *Job) error) Plan {
	loadNothing := func(context.Context, *Job) (struct{}, error) { return struct{}{}, nil }
	runStep := func(ctx context.Context, job *Job, _ struct{}) error { return run(ctx, job) }
	return NewPlan(loadNothing, Step[struct{}]{Name: name, Run: runStep})
}

func (p Plan) listStepNames() []string {
	names := make([]string, len(p.steps))
	for i, step := range p.steps {
		names[i] = step.name
	}
	return names
}

// usesResource reports whether a step declares resource, which must then not be empty.
func (p Plan) usesResource(resource Resource) bool {
	return resource != "" && slices.ContainsFunc(p.steps, func(step plannedStep) bool {
		return step.resource == resource
	})
}

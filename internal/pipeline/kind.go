package pipeline

import (
	"context"
	"time"

	"aftersave/jobs"
	"aftersave/product"
)

// step is one part of a job whose subject is a product.
type step = jobs.Step[*product.Product]

// newPeriodicKind returns a maintenance kind that has one step. Its next run redoes the work of a failed one.
func newPeriodicKind(
	name string, interval time.Duration, stepName string, run func(context.Context, *jobs.Job) error,
) jobs.Kind {
	return jobs.Kind{
		Name:        name,
		Resource:    jobs.ResourceMaintenance,
		RetryPolicy: jobs.RetryBestEffort,
		Interval:    interval,
		Plan:        jobs.NewSingleStepPlan(stepName, run),
	}
}

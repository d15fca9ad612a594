package pipeline

import (
	"context"
	"fmt"
	"maps"
	"os"

	"aftersave/internal/httpstep"
	"aftersave/internal/httpstep/config"
	"aftersave/internal/search/engine"
	"aftersave/internal/source"
	"aftersave/internal/source/outbox"
	"aftersave/jobs"
	"aftersave/product"
)

// engineStep completes the index step. It has a checkpoint of its own, so that the built-in index stays current
// while the search engine is down.
const engineStep = "index_engine"

// LoadFile adds the steps and jobs of the pipeline file at path. It must precede ListKinds.
func (p *Pipeline) LoadFile(path string) error {
	environment := config.Environment{
		ReservedSteps: []string{engineStep},
		// ListKinds omits these kinds in a process that does not read the outbox.
		BuiltinKinds: []string{outbox.DispatchKind, source.SyncKind},
		GetVariable:  os.Getenv,
	}
	for _, group := range p.listPostprocessSteps() {
		environment.BuiltinSteps = append(environment.BuiltinSteps, group[0].Name)
	}
	for _, kind := range p.ListKinds() {
		environment.BuiltinKinds = append(environment.BuiltinKinds, kind.Name)
	}
	return p.Steps.LoadFile(path, environment)
}

// Start must be called after the kinds have been registered, and before any job runs.
func (p *Pipeline) Start(ctx context.Context) error {
	var optionalSteps []httpstep.OptionalStep
	if p.Engine != nil {
		optionalSteps = append(optionalSteps, httpstep.OptionalStep{Name: engineStep, Breaker: p.Engine.Breaker})
	}
	if err := p.Steps.Start(ctx, optionalSteps); err != nil {
		return fmt.Errorf("start the pipeline's steps: %w", err)
	}
	return engine.RecordTarget(ctx, p.Steps.DB, p.Engine, func() error {
		_, err := p.enqueueSearchRebuild(ctx)
		return err
	})
}

// ListLimits returns the slots of the resources of the shop's steps and of the search engine.
func (p *Pipeline) ListLimits() map[jobs.Resource]jobs.Limit {
	limits := p.Steps.ListLimits()
	if p.Engine != nil {
		maps.Copy(limits, engine.ListLimits())
	}
	return limits
}

// newEngineStep returns the step that writes one product to the search engine.
func (p *Pipeline) newEngineStep() step {
	return p.requireEngine(step{Name: engineStep, Resource: engine.Resource, Run: p.Engine.SyncProduct})
}

// requireEngine returns original if this process has a search engine, and otherwise a step that does nothing.
func (p *Pipeline) requireEngine[T any](original jobs.Step[T]) jobs.Step[T] {
	if p.Engine != nil {
		return original
	}
	skipStep := func(context.Context, *jobs.Job, T) error { return p.Steps.SkipOptionalStep(engineStep) }
	return jobs.Step[T]{Name: engineStep, Run: skipStep}
}

// newSearchRebuildPlan returns the plan of a job that rebuilds one range of ids in both indexes.
func (p *Pipeline) newSearchRebuildPlan() jobs.Plan {
	type rangeStep = jobs.Step[product.RangeJobs]
	getRanges := func(context.Context, *jobs.Job) (product.RangeJobs, error) { return getSearchRanges(), nil }
	rebuildIndex := func(ctx context.Context, job *jobs.Job, _ product.RangeJobs) error {
		return p.rebuildSearchRange(ctx, job)
	}
	rebuildEngine := func(ctx context.Context, job *jobs.Job, ranges product.RangeJobs) error {
		firstID, lastID := ranges.GetIDRange(job)
		return p.Engine.RebuildRange(ctx, job, firstID, lastID)
	}
	return jobs.NewPlan(getRanges,
		rangeStep{Name: "index", Run: rebuildIndex},
		p.requireEngine(rangeStep{Name: engineStep, Resource: engine.RebuildResource, Run: rebuildEngine}),
	)
}

// EnqueueStepRebuild enqueues the jobs that call the named step of the pipeline file for every product.
func (p *Pipeline) EnqueueStepRebuild(ctx context.Context, stepName string) (Rebuild, error) {
	jobCount, err := p.Steps.EnqueueRebuild(ctx, stepName)
	return Rebuild{Target: "step", Kind: product.PostprocessKind, JobCount: jobCount}, err
}

// Close must be called after the workers have stopped.
func (p *Pipeline) Close() {
	if p.Engine != nil {
		p.Engine.Close()
	}
	p.Steps.Close()
}

package httpstep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"aftersave/internal/httpstep/config"
	"aftersave/jobs"
	"aftersave/product"
)

// ProductStep is a step of post-processing.
type ProductStep = jobs.Step[*product.Product]

// InsertSteps returns the plan of post-processing: the built-in steps, with those of the pipeline file among them.
// A step that is declared after the first step of one of builtinGroups runs after that whole group.
func (s *Service) InsertSteps(builtinGroups [][]ProductStep) []ProductStep {
	// The triggers come first, so that no failing step delays a job of another kind.
	steps := s.listTriggerSteps()
	for _, group := range builtinGroups {
		steps = slices.Concat(steps, group, s.listStepsAfter(group[0].Name))
	}
	steps = append(steps, s.listStepsAfter("")...)
	return append(steps, ProductStep{Name: handoverStep, Run: s.handOverProduct})
}

func (s *Service) listStepsAfter(anchor string) []ProductStep {
	var steps []ProductStep
	for _, declared := range s.file.Steps {
		if declared.Anchor != anchor {
			continue
		}
		run := func(ctx context.Context, job *jobs.Job, p *product.Product) error {
			return s.runProductStep(ctx, job, p, declared)
		}
		resource := s.endpoints[product.PostprocessKind][declared.Name].resource
		steps = append(steps, ProductStep{Name: declared.Name, Resource: resource, Run: run})
	}
	return steps
}

// listCursorSteps returns the names of this process's steps that keep a cursor in each product's change records.
func (s *Service) listCursorSteps() []string {
	var names []string
	for _, step := range s.listTriggerSteps() {
		names = append(names, step.Name)
	}
	for _, step := range s.file.Steps {
		names = append(names, step.Name)
	}
	if len(names) > 0 {
		names = append(names, handoverStep)
	}
	return names
}

// runProductStep calls the endpoint of step if p has changed in a way that step watches, or a rebuild is pending.
func (s *Service) runProductStep(
	ctx context.Context, job *jobs.Job, p *product.Product, step config.ProductStep,
) error {
	change, err := s.readChange(ctx, job, p, step.Name)
	if err != nil {
		return err
	}
	rebuild, err := s.findRebuild(ctx, p.ID, step.Name)
	if err != nil {
		return err
	}
	err = jobs.ErrSkipped
	if change.matchesFields(step.WatchFields) || rebuild != nil && !p.Deleted {
		err = s.callForProduct(ctx, job, step.Name, change, rebuild)
	}
	if err != nil && !errors.Is(err, jobs.ErrSkipped) {
		return err
	}
	s.stageCursor(job, step.Name, change)
	if rebuild != nil {
		s.rebuildWriter.Stage(job, *rebuild)
	}
	return err
}

// callForProduct sends change to the named step. The rebuild parameter may be nil.
func (s *Service) callForProduct(
	ctx context.Context, job *jobs.Job, stepName string, change pendingChange, rebuild *rebuildRow,
) error {
	buildBody := func() (call, error) {
		body, err := change.buildCall()
		body.Key = strconv.FormatInt(job.Key, 10)
		// A restored backup can reuse a version, but not with the same time.
		body.identity = fmt.Sprint(job.Key, "/", change.buildCursor(), "/", change.after.UpdatedAt)
		if err == nil && rebuild != nil {
			body.IsRebuild = true
			body.identity += fmt.Sprint("/", rebuild.RequestedAt)
		}
		return body, err
	}
	return s.callEndpoint(ctx, job, s.endpoints[product.PostprocessKind][stepName], buildBody)
}

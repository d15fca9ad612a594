package httpstep

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/httpstep/payload"
	"aftersave/jobs"
	"aftersave/product"
)

// handoverStep is the last step of each job that the pipeline file can extend. During a rolling deploy, it leaves
// the job to another process until the steps of all running processes have completed. It always reports
// jobs.ErrSkipped, so it does not appear in timelines. No declared name can contain its colon.
const handoverStep = "pipeline:handover"

func deferToOtherProcess(stepName string) error {
	cause := fmt.Errorf("waiting for a process that has the step %s, which this one lacks; "+
		"give all processes the same --pipeline and --search-engine", stepName)
	return jobs.Defer(pollInterval, cause)
}

// SkipOptionalStep returns the result of an optional built-in step that this process lacks: the job is deferred
// if a running process has the step, and goes on otherwise.
func (s *Service) SkipOptionalStep(stepName string) error {
	if slices.Contains(s.declarations.listForeignSteps(product.PostprocessKind), stepName) {
		return deferToOtherProcess(stepName)
	}
	return jobs.ErrSkipped
}

func (s *Service) handOverJob(_ context.Context, job *jobs.Job, p *payload.Payload) error {
	for _, stepName := range s.declarations.listForeignSteps(p.Kind) {
		if !job.HasCompleted(stepName) {
			return deferToOtherProcess(stepName)
		}
	}
	return jobs.ErrSkipped
}

// handOverProduct also advances the cursor from which a step that is declared later starts.
func (s *Service) handOverProduct(ctx context.Context, job *jobs.Job, p *product.Product) error {
	foreignSteps := s.declarations.listForeignSteps(product.PostprocessKind)
	if len(foreignSteps) == 0 && !s.declarations.hasOwnStep(product.PostprocessKind, handoverStep) {
		return jobs.ErrSkipped
	}
	version := p.Version
	if p.Deleted {
		history, err := s.Catalog.ReadHistory(ctx, p, 0)
		if err != nil {
			return err
		}
		version = history.Version
	}
	for _, stepName := range foreignSteps {
		if stepName == handoverStep || job.HasCompleted(stepName) {
			continue
		}
		if err := s.checkStepWasSkipped(ctx, p.ID, version, stepName); err != nil {
			return err
		}
	}
	s.Catalog.StageCursor(job, cursorPrefix+handoverStep, product.Cursor{Version: version})
	return jobs.ErrSkipped
}

// checkStepWasSkipped defers the job unless the named step has nothing to do for that version of the product.
func (s *Service) checkStepWasSkipped(ctx context.Context, productID, version int64, stepName string) error {
	cursors, err := s.Catalog.ReadCursors(ctx, productID)
	if err != nil {
		return err
	}
	rebuild, err := s.findRebuild(ctx, productID, stepName)
	if err != nil {
		return err
	}
	if cursorVersion, found := findCursor(cursors, stepName); !found || cursorVersion < version || rebuild != nil {
		return deferToOtherProcess(stepName)
	}
	return nil
}

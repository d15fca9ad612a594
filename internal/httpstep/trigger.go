package httpstep

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/httpstep/config"
	"aftersave/internal/httpstep/payload"
	"aftersave/jobs"
	"aftersave/product"
)

// listTriggerSteps returns a step for each job that saves trigger. As part of a save's own job, the request for a run
// survives a crash. The steps always report jobs.ErrSkipped, so they do not appear in timelines.
func (s *Service) listTriggerSteps() []ProductStep {
	var steps []ProductStep
	for _, declared := range s.file.Jobs {
		if !declared.IsTriggeredBySave {
			continue
		}
		stepName := "trigger:" + declared.Name
		run := func(ctx context.Context, job *jobs.Job, p *product.Product) error {
			change, err := s.readChange(ctx, job, p, stepName)
			if err != nil {
				return err
			}
			if err := s.stageTriggers(ctx, job, declared, change); err != nil {
				return err
			}
			s.stageCursor(job, stepName, change)
			return jobs.ErrSkipped
		}
		// A step without a resource would end the job's delay before its images have a slot.
		steps = append(steps, ProductStep{Name: stepName, Resource: jobs.ResourceDatabase, Run: run})
	}
	return steps
}

// stageTriggers requests a run of declared for each key of change that no waiting run covers.
func (s *Service) stageTriggers(ctx context.Context, job *jobs.Job, declared config.Job, change pendingChange) error {
	if !change.isPending {
		return nil
	}
	keys, err := change.listDebounceKeys(declared.DebounceKey)
	if err != nil {
		return err
	}
	for _, key := range keys {
		run := s.buildPayload(Submission{Kind: declared.Name, Key: key, RequestID: job.RequestID})
		run.Source = job.Source
		if !s.markers.IsPending(ctx, buildMarkerName(run)) {
			s.triggerWriter.Stage(job, run)
		}
	}
	return nil
}

func buildMarkerName(run payload.Payload) string { return run.Kind + ":" + run.Key }

func (s *Service) writeTriggers(ctx context.Context, tx *database.Tx, runs []payload.Payload) error {
	stored, err := s.payloads.Append(ctx, tx, runs)
	if err != nil {
		return err
	}
	startTimes := map[string]database.Time{}
	for i, run := range runs {
		startTimes[buildMarkerName(run)] = stored[i].DueAt
	}
	tx.AfterCommit(func() { go s.markers.MarkPending(context.Background(), startTimes) })
	return nil
}

// listDebounceKeys returns the distinct values that field had before and after c, since a product that leaves
// a group changes that group too. It returns one empty key if field is empty.
func (c pendingChange) listDebounceKeys(field string) ([]string, error) {
	if field == "" {
		return []string{""}, nil
	}
	var keys []string
	for _, state := range []*product.Product{c.before, c.after} {
		if state == nil {
			continue
		}
		values, err := encodeFields(state)
		if err != nil {
			return nil, err
		}
		keys = append(keys, formatKeys(values[field])...)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys))), nil
}

// formatKeys returns one key for each element of a list, and otherwise one key, which is empty for null.
func formatKeys(value jsontext.Value) []string {
	var elements []jsontext.Value
	if json.Unmarshal(value, &elements) != nil || len(elements) == 0 {
		elements = []jsontext.Value{value}
	}
	keys := make([]string, len(elements))
	for i, element := range elements {
		if json.Unmarshal(element, &keys[i]) != nil && string(element) != "[]" {
			keys[i] = string(element)
		}
		keys[i] = fmt.Sprintf("%.*s", maxKeyLength, keys[i])
	}
	return keys
}

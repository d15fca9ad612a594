package httpstep

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"aftersave/internal/breaker"
	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// declarationRetention is how long the cursors of a step are kept after the last process that had it.
	declarationRetention = 30 * 24 * time.Hour
	// acknowledgementTimeout ends the wait for a process that has died, and whose declaration has not expired yet.
	acknowledgementTimeout = 5 * time.Second
	// firstDeclaredSetting holds the time from which changes are passed to a step that has no cursor.
	firstDeclaredSetting = "steps_declared_at"
)

// stepsByKind holds step names, by the name of their kind.
type stepsByKind map[string][]string

// listMissingFrom returns the steps of s that other lacks.
func (s stepsByKind) listMissingFrom(other stepsByKind) stepsByKind {
	missing := stepsByKind{}
	for kind, names := range s {
		for _, name := range names {
			if !slices.Contains(other[kind], name) && !slices.Contains(missing[kind], name) {
				missing[kind] = append(missing[kind], name)
			}
		}
	}
	return missing
}

func mergeDeclarations(rows []declarationRow) stepsByKind {
	merged := stepsByKind{}
	for _, row := range rows {
		for kind, names := range row.Steps {
			merged[kind] = append(merged[kind], names...)
		}
	}
	return merged
}

// declarations tells the processes of a rolling deploy about each other's steps.
type declarations struct {
	db       *database.DB
	lease    time.Duration
	breakers []*breaker.Breaker
	// Of own, only Steps may be accessed concurrently.
	own declarationRow
	// foreignSteps holds the steps that a running process has and this one lacks.
	foreignSteps    atomic.Pointer[stepsByKind]
	firstDeclaredAt database.Time
}

// buildDeclarations returns the declaration of this process, which is not stored yet.
func (s *Service) buildDeclarations(optionalSteps []OptionalStep) *declarations {
	steps := stepsByKind{product.PostprocessKind: s.listCursorSteps()}
	d := &declarations{db: s.DB, lease: s.Lease, own: declarationRow{ProcessID: rand.Int64(), Steps: steps}}
	for endpoint := range s.iterateEndpoints {
		d.breakers = append(d.breakers, endpoint.breaker)
		if endpoint.kind != product.PostprocessKind {
			steps[endpoint.kind] = append(steps[endpoint.kind], endpoint.step.Name)
		}
	}
	for _, step := range optionalSteps {
		d.breakers = append(d.breakers, step.Breaker)
		steps[product.PostprocessKind] = append(steps[product.PostprocessKind], step.Name)
	}
	return d
}

// declareSteps stores this process's steps, and returns once the running processes have read them.
func (s *Service) declareSteps(ctx context.Context, optionalSteps []OptionalStep) (*declarations, error) {
	d := s.buildDeclarations(optionalSteps)
	if err := d.refresh(ctx); err != nil {
		return nil, fmt.Errorf("declare the pipeline's steps: %w", err)
	}
	rows, err := readDeclarations(ctx, s.DB, 0)
	if err != nil {
		return d, err
	}
	if err := s.deleteExpiredDeclarations(ctx, rows); err != nil {
		return d, err
	}
	if len(s.listCursorSteps()) > 0 {
		firstDeclaredAt, err := s.DB.LoadOrStoreSetting(ctx, firstDeclaredSetting, fmt.Sprint(int64(s.DB.Now())))
		if err != nil {
			return d, err
		}
		microseconds, _ := strconv.ParseInt(firstDeclaredAt, 10, 64) // The value 0 passes all changes.
		d.firstDeclaredAt = database.Time(microseconds)
	}
	return d, d.waitForAcknowledgements(ctx, rows)
}

// waitForAcknowledgements returns once each running process has this one's steps or knows that it lacks them,
// or after acknowledgementTimeout. The rows parameter holds the declarations that were last read.
func (d *declarations) waitForAcknowledgements(ctx context.Context, rows []declarationRow) (err error) {
	isUnaware := func(row declarationRow) bool {
		unknownSteps := d.own.Steps.listMissingFrom(row.Steps).listMissingFrom(row.ForeignSteps)
		return row.ExpiresAt > d.db.Now() && len(unknownSteps) > 0
	}
	deadline := time.Now().Add(min(acknowledgementTimeout, d.lease/2))
	for err == nil && slices.ContainsFunc(rows, isUnaware) && time.Now().Before(deadline) {
		time.Sleep(pollInterval / 20)
		rows, err = readDeclarations(ctx, d.db, d.db.Now())
	}
	return err
}

// deleteExpiredDeclarations deletes those of rows that are older than declarationRetention, and the cursors of
// the steps that only they have, which would keep change records from being pruned.
func (s *Service) deleteExpiredDeclarations(ctx context.Context, rows []declarationRow) error {
	cutoff := s.DB.Now().Add(-declarationRetention)
	isExpired := func(row declarationRow) bool { return row.ExpiresAt < cutoff }
	retainedRows := slices.DeleteFunc(slices.Clone(rows), isExpired)
	if len(retainedRows) == len(rows) {
		return nil
	}
	retainedSteps := mergeDeclarations(retainedRows)
	for _, name := range mergeDeclarations(rows).listMissingFrom(retainedSteps)[product.PostprocessKind] {
		if err := s.Catalog.DeleteCursors(ctx, cursorPrefix+name); err != nil {
			return err
		}
	}
	return deleteDeclarations(ctx, s.DB, cutoff)
}

// refresh reads the declarations of the running processes. It then stores this one's if that has changed,
// or if a third of its lease has passed.
func (d *declarations) refresh(ctx context.Context) error {
	now := d.db.Now()
	rows, err := readDeclarations(ctx, d.db, now)
	if err != nil {
		return err
	}
	renewed := d.own
	renewed.ExpiresAt = now.Add(d.lease)
	renewed.ForeignSteps = mergeDeclarations(rows).listMissingFrom(d.own.Steps)
	d.foreignSteps.Store(new(renewed.ForeignSteps))
	renewed.Failures = map[jobs.Resource]string{}
	for _, breaker := range d.breakers {
		renewed.Failures[breaker.Resource] = breaker.DescribeFailure()
	}
	isUnchanged := maps.Equal(renewed.Failures, d.own.Failures) &&
		maps.EqualFunc(renewed.ForeignSteps, d.own.ForeignSteps, slices.Equal)
	if isUnchanged && d.own.ExpiresAt.Sub(now) > d.lease*2/3 {
		return nil
	}
	if err := writeDeclaration(ctx, d.db, renewed); err != nil {
		return err
	}
	d.own.ExpiresAt = renewed.ExpiresAt
	d.own.ForeignSteps = renewed.ForeignSteps
	d.own.Failures = renewed.Failures
	return nil
}

// withdraw ends this process's declaration. If that fails, it expires.
func (d *declarations) withdraw() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	d.own.ExpiresAt = d.db.Now()
	_ = writeDeclaration(ctx, d.db, d.own)
}

func (d *declarations) listForeignSteps(kind string) []string { return (*d.foreignSteps.Load())[kind] }

func (d *declarations) hasOwnStep(kind, stepName string) bool {
	return slices.Contains(d.own.Steps[kind], stepName)
}

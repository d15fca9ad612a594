// Package jobs is a durable queue in SQL, which uses Redis to distribute work. A job is a row that is
// committed with the change that requires it, and is deleted when the work is done.
package jobs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
	"aftersave/internal/validation"
	"aftersave/latency"
)

// Queue enqueues and inspects jobs. StartWorkers runs them.
type Queue struct {
	db            *database.DB
	redis         *redisconn.Conn
	recorder      *latency.Recorder
	log           *zap.Logger
	kinds         map[string]*Kind
	kindNumbers   atomic.Pointer[kindNumbers]
	enqueueBuffer *database.CommitBuffer[Request]
	unpublished   publishBuffer
	// workers is nil in a process that runs no jobs.
	workers atomic.Pointer[Workers]
}

// New returns a queue with no registered kinds. The redis parameter may be nil.
func New(db *database.DB, redis *redisconn.Conn, recorder *latency.Recorder, log *zap.Logger) *Queue {
	q := &Queue{db: db, redis: redis, recorder: recorder, log: log, kinds: map[string]*Kind{}}
	q.kindNumbers.Store(&kindNumbers{})
	q.enqueueBuffer = database.NewCommitBuffer(q.flushRequests)
	return q
}

// RegisterKinds must be called before the queue is used, also in a process that only enqueues.
func (q *Queue) RegisterKinds(kinds ...Kind) error {
	for _, kind := range kinds {
		if q.kinds[kind.Name] != nil {
			return fmt.Errorf("job kind %q is registered twice", kind.Name)
		}
		stepNames := kind.Plan.listStepNames()
		distinctNames := slices.Compact(slices.Sorted(slices.Values(stepNames)))
		if slices.Contains(stepNames, "") || len(distinctNames) < len(stepNames) {
			return fmt.Errorf("job kind %q needs steps with distinct names", kind.Name)
		}
		kind.Resource = cmp.Or(kind.Resource, ResourceDatabase)
		q.kinds[kind.Name] = &kind
	}
	return nil
}

// ListKindNames returns the sorted names of the registered kinds.
func (q *Queue) ListKindNames() []string { return slices.Sorted(maps.Keys(q.kinds)) }

func (q *Queue) checkKindRegistered(name string) error {
	if q.kinds[name] != nil {
		return nil
	}
	args := validation.Args{"Name": strconv.Quote(name), "Known": strings.Join(q.ListKindNames(), ", ")}
	return validation.New(validation.CodeUnknownKind, args)
}

// listResources returns the distinct resources of the registered kinds and their steps.
func (q *Queue) listResources() []Resource {
	resources := map[Resource]bool{}
	for _, kind := range q.kinds {
		resources[kind.Resource] = true
		for _, step := range kind.Plan.steps {
			resources[step.resource] = true
		}
	}
	delete(resources, "")
	return slices.Sorted(maps.Keys(resources))
}

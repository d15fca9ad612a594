// Package httpstep runs the steps and jobs of a shop's pipeline file, each step as a signed HTTP call.
// They are ordinary steps and kinds of package jobs.
package httpstep

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"aftersave/dedupe"
	"aftersave/internal/breaker"
	"aftersave/internal/database"
	"aftersave/internal/httpstep/config"
	"aftersave/internal/httpstep/limit"
	"aftersave/internal/httpstep/payload"
	"aftersave/internal/redisconn"
	"aftersave/jobs"
	"aftersave/product"
)

// pollInterval is how often a process reads the declarations of the others, and checks its schedules.
const pollInterval = time.Second

// Dependencies holds what a Service uses. Redis may be nil.
type Dependencies struct {
	DB      *database.DB
	Redis   *redisconn.Conn
	Queue   *jobs.Queue
	Catalog *product.Catalog
	Log     *zap.Logger
	// Lease is how long the other processes wait for the steps of a process that has died.
	Lease time.Duration
}

// Service exists also in a process without a pipeline file, which must not finish a job that has steps elsewhere.
type Service struct {
	Dependencies
	file config.File
	// endpoints holds the endpoint of each step, by kind and then by step name.
	endpoints map[string]map[string]*endpoint

	payloads     *payload.Store
	limiter      *limit.Limiter
	declarations *declarations
	markers      *dedupe.MarkerSet

	submitBatcher  *database.Batcher[keyedSubmission, submitResult]
	rebuildBatcher *database.Batcher[int64, []rebuildRow]
	rebuildWriter  *jobs.Writer[rebuildRow]
	triggerWriter  *jobs.Writer[payload.Payload]

	stopPolling context.CancelFunc
	background  sync.WaitGroup
}

// OptionalStep is a built-in step of post-processing that this process has, and others may lack.
type OptionalStep struct {
	Name    string
	Breaker *breaker.Breaker
}

// New returns a Service that has no steps. The caller must call Start before any job runs, and Close.
func New(dependencies Dependencies) *Service {
	db := dependencies.DB
	s := &Service{
		Dependencies:  dependencies,
		endpoints:     map[string]map[string]*endpoint{},
		payloads:      payload.NewStore(db, dependencies.Queue),
		limiter:       limit.New(db),
		markers:       dedupe.NewMarkerSet(db, dependencies.Redis),
		rebuildWriter: jobs.NewWriter(deleteRebuilds),
	}
	s.submitBatcher = database.NewWriteBatcher(db, s.submitBatch)
	s.rebuildBatcher = database.NewBatcher(s.readRebuilds)
	s.triggerWriter = jobs.NewWriter(s.writeTriggers)
	return s
}

// LoadFile reads the pipeline file at path. It must precede all other calls.
func (s *Service) LoadFile(path string, environment config.Environment) error {
	environment.ProductFields = listProductFields()
	file, err := config.Load(path, environment)
	if err != nil {
		return err
	}
	s.file = file
	if len(file.Steps)+len(file.Jobs) == 0 {
		s.Log.Warn("the pipeline file declares no step and no job", zap.String("path", path))
	}
	for _, step := range file.Steps {
		s.addEndpoint(product.PostprocessKind, step.Step)
	}
	for _, job := range file.Jobs {
		for _, step := range job.Steps {
			s.addEndpoint(job.Name, step)
		}
	}
	return nil
}

// Start declares this process's steps to the others, and starts the schedules.
func (s *Service) Start(ctx context.Context, optionalSteps []OptionalStep) (err error) {
	s.declarations, err = s.declareSteps(ctx, optionalSteps)
	if err != nil {
		return err
	}
	schedules, err := s.loadSchedules(ctx)
	if err != nil {
		return err
	}
	if err := s.logConfigurationWarnings(ctx); err != nil {
		return err
	}
	pollCtx, stop := context.WithCancel(context.Background())
	s.stopPolling = stop
	s.background.Go(func() { s.runPollLoop(pollCtx, schedules) })
	return nil
}

// runPollLoop ignores errors, because the queue reports a database outage, and the next poll repeats the work.
func (s *Service) runPollLoop(ctx context.Context, schedules []*schedule) {
	ticker := time.NewTicker(min(pollInterval, s.Lease/4))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		attemptCtx, cancel := context.WithTimeout(ctx, s.Lease/2)
		_ = s.declarations.refresh(attemptCtx)
		for _, schedule := range schedules {
			_ = s.submitIfDue(attemptCtx, schedule)
		}
		cancel()
	}
}

func (s *Service) logConfigurationWarnings(ctx context.Context) error {
	if len(s.endpoints) > 0 && len(s.file.Secrets) == 0 {
		s.Log.Warn("the pipeline file has no secret, so its calls are not signed")
	}
	storedKinds, err := s.payloads.ReadKinds(ctx)
	for _, kind := range storedKinds {
		if s.findJob(kind) == nil {
			s.Log.Warn("jobs wait for a kind that the pipeline file lacks; they run once it is declared again",
				zap.String("kind", kind))
		}
	}
	return err
}

// Close withdraws this process's declaration. Call it after the workers have stopped.
func (s *Service) Close() {
	if s.stopPolling != nil {
		s.stopPolling()
	}
	s.background.Wait()
	if s.declarations != nil {
		s.declarations.withdraw()
	}
	for endpoint := range s.iterateEndpoints {
		endpoint.transport.CloseIdleConnections()
	}
}

// ListLimits returns the slots of each step's resource.
func (s *Service) ListLimits() map[jobs.Resource]jobs.Limit {
	limits := map[jobs.Resource]jobs.Limit{}
	for endpoint := range s.iterateEndpoints {
		limits[endpoint.resource] = jobs.Limit{Slots: countSlots(endpoint.step), Outbound: true}
	}
	return limits
}

func (s *Service) iterateEndpoints(yield func(*endpoint) bool) {
	for _, endpointsByStep := range s.endpoints {
		for _, endpoint := range endpointsByStep {
			if !yield(endpoint) {
				return
			}
		}
	}
}

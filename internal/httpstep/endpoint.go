package httpstep

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"time"

	"aftersave/internal/breaker"
	"aftersave/internal/httpstep/config"
	"aftersave/internal/httpstep/limit"
	"aftersave/internal/notify/webhook"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// defaultSlotCount limits the calls of one process to a step that has no concurrency.
	defaultSlotCount = 64
	// maxLimitWait is the time after which a job that waits for a step's limits returns to its queue.
	maxLimitWait = 5 * time.Second
	// minRetryAfter applies to a 429 response without a Retry-After header.
	minRetryAfter = time.Second
)

// endpoint is the URL of one step, with the state that its calls share.
type endpoint struct {
	kind      string
	step      config.Step
	resource  jobs.Resource
	transport *headerTransport
	sender    *webhook.Sender
	breaker   *breaker.Breaker
}

func (s *Service) addEndpoint(kind string, step config.Step) {
	resource := jobs.Resource("step:" + step.Name)
	if kind != product.PostprocessKind {
		resource = jobs.Resource("step:" + kind + "/" + step.Name)
	}
	transport := newHeaderTransport(step)
	if s.endpoints[kind] == nil {
		s.endpoints[kind] = map[string]*endpoint{}
	}
	s.endpoints[kind][step.Name] = &endpoint{
		kind:      kind,
		step:      step,
		resource:  resource,
		transport: transport,
		sender:    webhook.NewSender(transport, step.Timeout),
		breaker:   breaker.New(s.Queue, resource, countSlots(step), s.Log),
	}
}

// countSlots returns how many calls to step one process may run at once. Under a rate limit, it admits no more jobs
// than can start within maxLimitWait.
func countSlots(step config.Step) int {
	switch {
	case step.Concurrency > 0:
		return step.Concurrency
	case step.CallInterval > 0:
		return min(max(int(maxLimitWait/step.CallInterval), 2), defaultSlotCount)
	}
	return defaultSlotCount
}

// callEndpoint sends the result of buildBody to e, within its limits, and returns the result of the step.
func (s *Service) callEndpoint(ctx context.Context, job *jobs.Job, e *endpoint, buildBody func() (call, error)) error {
	var releasePermit func()
	err := job.AcquireSlotAndWait(ctx, func() (err error) {
		releasePermit, err = s.acquirePermit(ctx, job, e)
		return err
	})
	if err != nil {
		return err
	}
	defer releasePermit()
	body, err := buildBody()
	if err != nil {
		return err
	}
	body.Kind = e.kind
	body.Step = e.step.Name
	body.Attempt = job.Attempt
	encoded, err := json.Marshal(body, newJSONOptions())
	if err != nil {
		return fmt.Errorf("encode the call of step %s: %w", e.step.Name, err)
	}
	digest := sha256.Sum256([]byte(s.DB.Identity() + "/" + string(e.resource) + "/" + body.identity))
	messageID := fmt.Sprintf("msg_%x", digest[:16])
	err = e.sender.Send(ctx, webhook.Message{URL: e.step.URL, ID: messageID, Secrets: s.file.Secrets, Body: encoded})
	if err != nil && ctx.Err() != nil {
		return err
	}
	return e.recordResult(job, err)
}

// acquirePermit waits for the limits of e that hold over all processes, or else defers job.
func (s *Service) acquirePermit(ctx context.Context, job *jobs.Job, e *endpoint) (release func(), err error) {
	limits := limit.Limit{Name: string(e.resource), Concurrency: e.step.Concurrency, CallInterval: e.step.CallInterval}
	release, err = s.limiter.Acquire(ctx, limits, job.Priority == jobs.PriorityHigh, maxLimitWait)
	switch {
	case errors.Is(err, limit.ErrBusy):
		return nil, jobs.Defer(0, nil)
	case err == nil && e.breaker.IsOpen():
		release()
		return nil, jobs.Defer(0, nil)
	}
	return release, err
}

// recordResult passes the result of a call to the breaker, and returns the error that determines the job's retry.
func (e *endpoint) recordResult(job *jobs.Job, sendErr error) error {
	if sendErr == nil {
		e.breaker.RecordSuccess()
		return nil
	}
	err := fmt.Errorf("step %s: %w", e.step.Name, sendErr)
	response, hasResponse := errors.AsType[*webhook.StatusError](sendErr)
	switch {
	case !hasResponse:
		e.breaker.RecordFailure(err, 0)
		return err
	case response.Status == http.StatusUnprocessableEntity:
		e.breaker.RecordSuccess()
		return jobs.Permanent(err)
	case response.Status == http.StatusTooManyRequests:
		e.breaker.RecordFailure(err, max(response.RetryAfter, minRetryAfter))
	case response.IsUnavailable() || job.Attempt == 1:
		// The retries of a job that the endpoint cannot process must not keep other jobs waiting.
		e.breaker.RecordFailure(err, response.RetryAfter)
	}
	return jobs.RetryAfter(response.RetryAfter, err)
}

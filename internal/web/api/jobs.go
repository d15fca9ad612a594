package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/ops/monitor"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

const jobsTag = "Jobs"

// AffectedJobs is the number of jobs that an action changed.
type AffectedJobs struct {
	Jobs int `json:"jobs"`
}

type jobRoutes struct {
	queue   *jobs.Queue
	monitor *monitor.Monitor
}

type jobInput struct {
	ID int64 `path:"id"`
}

type jobKindInput struct {
	Kind string `path:"kind" doc:"A name from /queues, such as notify.deliver."`
}

type listJobsInput struct {
	Pagination
	State jobs.State `query:"state" enum:"waiting,running,retrying,failed"`
	Kind  string     `query:"kind"`
}

// RegisterJobRoutes registers the routes under /jobs and /queues.
func (s *Server) RegisterJobRoutes(queue *jobs.Queue, queueMonitor *monitor.Monitor) {
	routes := jobRoutes{queue: queue, monitor: queueMonitor}
	registerTypedRoute(s, describeJobRoute(http.MethodGet, "/queues", "get-queues",
		"Count the jobs of all processes"), routes.getStats)
	registerTypedRoute(s, describeJobRoute(http.MethodGet, "/jobs", "list-jobs", "List jobs"), routes.listJobs)
	registerTypedRoute(s, describeJobRoute(http.MethodPost, "/jobs/{id}/retry", "retry-job",
		"Run a failed or retrying job now"), routes.retryJob)
	registerTypedRoute(s, describeKindRoute("retry", "Run a kind's failed and retrying jobs now"), routes.retryKind)
	registerTypedRoute(s, describeKindRoute("cancel", "Remove a kind's jobs"), routes.cancelKind)
	registerTypedRoute(s, describeKindRoute("pause", "Pause a kind's jobs in all processes"), routes.pauseKind)
	registerTypedRoute(s, describeKindRoute("resume", "Resume a paused kind"), routes.resumeKind)
}

func describeJobRoute(method, path, operationID, summary string) huma.Operation {
	tags := []string{jobsTag}
	return huma.Operation{OperationID: operationID, Summary: summary, Method: method, Path: path, Tags: tags}
}

func describeKindRoute(action, summary string) huma.Operation {
	return describeJobRoute(http.MethodPost, "/queues/{kind}/"+action, action+"-kind", summary)
}

func (j jobRoutes) getStats(ctx context.Context, _ *struct{}) (*bodyOutput[jobs.Stats], error) {
	stats, err := j.monitor.ReadQueueStats(ctx)
	return &bodyOutput[jobs.Stats]{Body: stats}, err
}

func (j jobRoutes) listJobs(ctx context.Context, input *listJobsInput) (*bodyOutput[Page[jobs.Info]], error) {
	// The extra job shows whether there is a next page.
	filter := jobs.Filter{State: input.State, Kind: input.Kind, AfterID: -1, Limit: input.Limit + 1}
	if input.Cursor != "" {
		afterID, err := strconv.ParseInt(input.Cursor, 10, 64)
		if err != nil {
			return nil, validation.NewFieldError("cursor", validation.CodeInvalidCursor, nil)
		}
		filter.AfterID = afterID
	}
	found, err := j.queue.ListJobs(ctx, filter)
	if err != nil {
		return nil, err
	}
	if len(found) <= input.Limit {
		return buildPage(found, ""), nil
	}
	found = found[:input.Limit]
	return buildPage(found, strconv.FormatInt(found[input.Limit-1].ID, 10)), nil
}

func (j jobRoutes) retryJob(ctx context.Context, input *jobInput) (*struct{}, error) {
	return nil, j.queue.RetryJob(ctx, input.ID)
}

func (j jobRoutes) retryKind(ctx context.Context, input *jobKindInput) (*bodyOutput[AffectedJobs], error) {
	jobCount, err := j.queue.RetryKind(ctx, input.Kind)
	return &bodyOutput[AffectedJobs]{Body: AffectedJobs{Jobs: jobCount}}, err
}

func (j jobRoutes) cancelKind(ctx context.Context, input *jobKindInput) (*bodyOutput[AffectedJobs], error) {
	jobCount, err := j.queue.CancelKind(ctx, input.Kind)
	return &bodyOutput[AffectedJobs]{Body: AffectedJobs{Jobs: jobCount}}, err
}

func (j jobRoutes) pauseKind(ctx context.Context, input *jobKindInput) (*struct{}, error) {
	return nil, j.queue.SetPaused(ctx, input.Kind, true)
}

func (j jobRoutes) resumeKind(ctx context.Context, input *jobKindInput) (*struct{}, error) {
	return nil, j.queue.SetPaused(ctx, input.Kind, false)
}

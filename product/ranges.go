package product

import (
	"context"
	"fmt"
	"slices"

	"aftersave/jobs"
)

// RangeJobs splits the processing of all products into low-priority jobs of one Kind. The job with the key N covers
// the Size product ids that start at N*Size.
type RangeJobs struct {
	Kind string
	Size int64
}

// GetIDRange returns the inclusive range of product ids that job covers.
func (r RangeJobs) GetIDRange(job *jobs.Job) (firstID, lastID int64) {
	return job.Key * r.Size, (job.Key+1)*r.Size - 1
}

// EnqueueRangeJobs enqueues a job for each range up to the highest product id, or up to minLastID if that is higher.
// It returns the number of jobs.
func (c *Catalog) EnqueueRangeJobs(ctx context.Context, ranges RangeJobs, minLastID int64) (int, error) {
	const requestsPerTransaction = 1000
	lastID, err := c.ReadMaxID(ctx)
	if err != nil {
		return 0, err
	}
	requests := make([]jobs.Request, max(lastID, minLastID)/ranges.Size+1)
	for key := range requests {
		requests[key] = jobs.Request{
			Kind:     ranges.Kind,
			Key:      int64(key),
			Priority: jobs.PriorityLow,
			Source:   jobs.SourceRebuild,
		}
	}
	for chunk := range slices.Chunk(requests, requestsPerTransaction) {
		if err := c.queue.EnqueueAndCommit(ctx, chunk...); err != nil {
			return 0, fmt.Errorf("enqueue %s jobs: %w", ranges.Kind, err)
		}
	}
	return len(requests), nil
}

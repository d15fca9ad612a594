package pipeline

import (
	"context"
	"errors"
	"fmt"

	"aftersave/internal/images"
	"aftersave/internal/search"
	"aftersave/jobs"
	"aftersave/product"
)

// SearchRebuildKind is the kind of the jobs that each reindex one range of product ids.
const SearchRebuildKind = search.RebuildKind

// Rebuild describes the jobs that EnqueueRebuild enqueued.
type Rebuild struct {
	Target   string `json:"what"`
	Kind     string `json:"kind" doc:"The kind of its jobs."`
	JobCount int    `json:"jobs" doc:"How many were queued."`
}

// EnqueueRebuild enqueues the jobs that rebuild target, which is "search", "thumbnails" or "counts".
func (p *Pipeline) EnqueueRebuild(ctx context.Context, target string) (Rebuild, error) {
	rebuild := Rebuild{Target: target}
	var err error
	switch target {
	case "search":
		rebuild.Kind = SearchRebuildKind
		rebuild.JobCount, err = p.enqueueSearchRebuild(ctx)
	case "thumbnails":
		rebuild.Kind = images.RebuildKind
		rebuild.JobCount, err = p.Images.EnqueueAllRebuilds(ctx)
	case "counts":
		rebuild.Kind = product.RecountKind
		rebuild.JobCount = 1
		err = p.Queue.EnqueueAndCommit(ctx, jobs.Request{Kind: product.RecountKind, Source: jobs.SourceRebuild})
	default:
		err = errors.New("unknown target")
	}
	if err != nil {
		return Rebuild{}, fmt.Errorf("rebuild %q: %w", target, err)
	}
	return rebuild, nil
}

func (p *Pipeline) enqueueSearchRebuild(ctx context.Context) (jobCount int, err error) {
	// An inconsistent index can hold entries whose id is above that of the last product.
	lastIndexedID, err := p.Index.ReadLastIndexedID(ctx)
	if err != nil {
		return 0, err
	}
	return p.Catalog.EnqueueRangeJobs(ctx, getSearchRanges(), lastIndexedID)
}

func getSearchRanges() product.RangeJobs {
	return product.RangeJobs{Kind: SearchRebuildKind, Size: search.RangeSize}
}

func (p *Pipeline) rebuildSearchRange(ctx context.Context, job *jobs.Job) error {
	firstID, lastID := getSearchRanges().GetIDRange(job)
	return p.Index.RebuildRange(ctx, firstID, lastID)
}

package product

import (
	"context"
	"time"

	"aftersave/jobs"
)

const (
	// recountDelay lets one recount cover a whole burst of saves.
	recountDelay     = time.Second
	recountMarkerTTL = 3 * time.Second
	// maxUnthrottledProducts is the number of published products above which cpuThrottle applies to recounts.
	maxUnthrottledProducts = 100_000
)

func (c *Catalog) enqueueRecount(ctx context.Context) error {
	return c.queue.EnqueueAndCommit(ctx, jobs.Request{Kind: RecountKind, Source: jobs.SourceSave, Delay: recountDelay})
}

// EnqueueStartupRecount enqueues a recount, in case the previous process crashed between a save
// and its recount request.
func (c *Catalog) EnqueueStartupRecount(ctx context.Context) error {
	hasCategories, err := c.hasCategories(ctx)
	if err != nil || !hasCategories {
		return err
	}
	return c.queue.EnqueueAndCommit(ctx, jobs.Request{Kind: RecountKind, Source: jobs.SourceSchedule})
}

// RecountCategories is the job step that corrects the stored counts of all categories. A rebuild is never throttled.
func (c *Catalog) RecountCategories(ctx context.Context, job *jobs.Job) error {
	startedAt := c.db.Now()
	delay := c.recountThrottle.getDelay(startedAt)
	if delay > 0 && job.Source != jobs.SourceRebuild {
		job.Reschedule(delay)
		return nil
	}
	c.recountMarker.Release(ctx)
	corrections, publishedCount, err := c.computeCountCorrections(ctx)
	if publishedCount > maxUnthrottledProducts {
		c.recountThrottle.recordRun(startedAt, c.db.Now())
	}
	for _, category := range corrections {
		c.countWriter.Stage(job, category)
	}
	return err
}

// FindIncorrectCounts returns the categories whose stored counts are incorrect, each with its correct counts.
func (c *Catalog) FindIncorrectCounts(ctx context.Context) ([]Category, error) {
	corrections, _, err := c.computeCountCorrections(ctx)
	return corrections, err
}

// computeCountCorrections returns the categories whose stored counts are incorrect, each with its correct counts,
// and the number of published products.
func (c *Catalog) computeCountCorrections(ctx context.Context) (_ []Category, publishedCount int64, _ error) {
	rows, err := c.readCategoryRows(ctx)
	if err != nil {
		return nil, 0, err
	}
	// A save between these reads can cause incorrect counts, but it also requests the next recount.
	counter := newCategoryCounter(rows)
	countsByFirstCategory, err := c.countPublishedProducts(ctx)
	if err != nil {
		return nil, 0, err
	}
	for categoryID, count := range countsByFirstCategory {
		counter.addFirstCategory(categoryID, count)
		publishedCount += count
	}
	if err := c.scanGroups(ctx, counter.mergeGroup); err != nil {
		return nil, publishedCount, err
	}
	if err := c.scanMultiCategoryProducts(ctx, counter.addOtherCategories); err != nil {
		return nil, publishedCount, err
	}
	var corrections []Category
	for _, row := range rows {
		correct := *counter.counts[row.ID]
		correct.GroupCount = max(correct.GroupCount, 0)
		if correct != row.Category {
			corrections = append(corrections, correct)
		}
	}
	return corrections, publishedCount, nil
}

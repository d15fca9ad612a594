package consistency

import (
	"context"
	"fmt"
	"slices"
	"time"

	"aftersave/jobs"
	"aftersave/product"
)

// recountEnqueueDelay is the time allowed for a save to enqueue its recount, which it does after its commit.
const recountEnqueueDelay = 300 * time.Millisecond

// checkCounts reports the counts that are incorrect both before and after an instant with no pending recount.
func (c Checker) checkCounts(ctx context.Context, shouldFix bool, report *Report) error {
	firstCorrections, err := c.catalog.FindIncorrectCounts(ctx)
	if err != nil || len(firstCorrections) == 0 {
		return err
	}
	time.Sleep(recountEnqueueDelay)
	isPending, err := c.isRecountPending(ctx)
	if err != nil || isPending {
		return err
	}
	secondCorrections, err := c.catalog.FindIncorrectCounts(ctx)
	if err != nil {
		return err
	}
	wasIncorrect := make(map[product.Category]bool, len(firstCorrections))
	for _, expected := range firstCorrections {
		wasIncorrect[expected] = true
	}
	for _, expected := range secondCorrections {
		if !wasIncorrect[expected] {
			continue
		}
		message := fmt.Sprintf("category %q should count %d directly and %d in all",
			expected.Path, expected.Direct, expected.Total)
		report.addFinding(Finding{Area: AreaCounts, Message: message})
	}
	if !shouldFix || report.Drift[AreaCounts] == 0 {
		return nil
	}
	return c.queue.EnqueueAndCommit(ctx, jobs.Request{Kind: product.RecountKind, Source: jobs.SourceRebuild})
}

func (c Checker) isRecountPending(ctx context.Context) (bool, error) {
	stats, err := c.queue.ReadStats(ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(stats.Queues, func(kind jobs.KindStats) bool {
		return kind.Name == product.RecountKind && kind.CountPending() > 0
	}), nil
}

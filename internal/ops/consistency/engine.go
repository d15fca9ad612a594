package consistency

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/images"
	"aftersave/internal/search"
	"aftersave/internal/search/engine"
	"aftersave/internal/validation"
)

// WithEngine returns a Checker that also checks the index of searchEngine, which may be nil.
func (c Checker) WithEngine(searchEngine *engine.Engine) Checker {
	c.engine = searchEngine
	return c
}

// checkEngineRange checks the documents of one id range, and with the first range those that no range covers.
// It skips a copy of the database, whose engine may be the original's.
func (c Checker) checkEngineRange(ctx context.Context, rangeIndex int64, shouldFix bool, report *Report) error {
	if c.engine == nil {
		return nil
	}
	isOutboundEnabled, err := c.engine.DB.IsOutboundEnabled(ctx)
	if err != nil || !isOutboundEnabled {
		return err
	}
	maxID, err := c.catalog.ReadMaxID(ctx)
	if err != nil {
		return err
	}
	ids, err := c.engine.VerifyRange(ctx, rangeIndex*search.RangeSize-1, min((rangeIndex+1)*search.RangeSize-1, maxID))
	if err == nil {
		err = c.checkDocuments(ctx, ids, shouldFix, report)
	}
	if err == nil && rangeIndex == 0 {
		err = c.checkExtraDocuments(ctx, shouldFix, report)
	}
	if err != nil {
		return validation.New(validation.CodeSearchEngineUnavailable, validation.Args{"Cause": err})
	}
	return nil
}

func (c Checker) checkExtraDocuments(ctx context.Context, shouldFix bool, report *Report) error {
	extra, err := c.engine.ListExtraIDs(ctx)
	if err != nil {
		return err
	}
	if err := c.checkDocuments(ctx, extra.Numeric, shouldFix, report); err != nil {
		return err
	}
	for _, id := range extra.Foreign {
		message := fmt.Sprintf("the search engine has a document %q, which is not a product", id)
		report.addFinding(Finding{Area: AreaSearch, Message: message})
	}
	if !shouldFix || len(extra.Numeric)+len(extra.Foreign) == 0 {
		return nil
	}
	return c.engine.DeleteExtraDocuments(ctx)
}

// checkDocuments reports those of suspectIDs whose document is still incorrect, and that no job will write.
func (c Checker) checkDocuments(ctx context.Context, suspectIDs []int64, shouldFix bool, report *Report) error {
	if len(suspectIDs) == 0 {
		return nil
	}
	for _, kindName := range []string{engine.RepairKind, images.DownloadKind, images.RebuildKind} {
		hasPendingJob, err := c.queue.FindPendingKeys(ctx, kindName, suspectIDs)
		if err != nil {
			return err
		}
		suspectIDs = slices.DeleteFunc(suspectIDs, func(id int64) bool { return hasPendingJob[id] })
	}
	return c.reportDrift(ctx, suspectIDs, shouldFix, report, searchTarget{
		verifyEntries:  c.engine.VerifyEntries,
		repairEntries:  c.engine.RepairEntries,
		outdatedFormat: "product %d has a missing, outdated or unpublished document in the search engine",
		orphanedFormat: "product %d does not exist, but has a document in the search engine",
	})
}

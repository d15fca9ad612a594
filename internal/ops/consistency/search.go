package consistency

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/search"
	"aftersave/product"
)

// loadChunkSize limits the number of products in memory, because their descriptions can be long.
const loadChunkSize = 200

// countSearchRanges returns the number of id ranges that cover every product and every search entry.
func (c Checker) countSearchRanges(ctx context.Context) (int64, error) {
	lastProductID, err := c.catalog.ReadMaxID(ctx)
	if err != nil {
		return 0, err
	}
	lastEntryID, err := c.index.ReadLastIndexedID(ctx)
	if err != nil {
		return 0, err
	}
	return max(lastProductID, lastEntryID)/search.RangeSize + 1, nil
}

// checkSearchRange reports a product only if its search entry was incorrect in two consecutive
// verifications, between which the product had no pending job and its version did not change.
func (c Checker) checkSearchRange(ctx context.Context, rangeIndex int64, shouldFix bool, report *Report) error {
	isRebuilding, err := c.queue.FindPendingKeys(ctx, c.searchRebuildKind, []int64{rangeIndex})
	if err != nil || isRebuilding[rangeIndex] {
		return err
	}
	if err := c.checkEngineRange(ctx, rangeIndex, shouldFix, report); err != nil {
		return err
	}
	ids, err := c.index.VerifyRange(ctx, rangeIndex*search.RangeSize-1, (rangeIndex+1)*search.RangeSize-1)
	if err != nil || len(ids) == 0 {
		return err
	}
	return c.reportDrift(ctx, ids, shouldFix, report, searchTarget{
		verifyEntries: func(ctx context.Context, ids []int64) ([]int64, error) {
			return c.index.VerifyRange(ctx, ids[0]-1, ids[len(ids)-1])
		},
		repairEntries:  c.index.RepairEntries,
		outdatedFormat: "product %d has a missing or outdated search entry",
		orphanedFormat: "product %d is deleted, but still has a search entry",
	})
}

// searchTarget is the built-in index or a search engine.
type searchTarget struct {
	// verifyEntries returns the ids whose entry is incorrect.
	verifyEntries func(context.Context, []int64) ([]int64, error)
	repairEntries func(context.Context, []int64) error
	// These are the formats of a finding for a product that exists, and for one that does not.
	outdatedFormat, orphanedFormat string
}

// reportDrift adds a finding for each of suspectIDs that confirmDrift returns, and repairs them if shouldFix is set.
func (c Checker) reportDrift(
	ctx context.Context, suspectIDs []int64, shouldFix bool, report *Report, target searchTarget,
) error {
	ids, versions, err := c.confirmDrift(ctx, suspectIDs, target.verifyEntries)
	if err != nil {
		return err
	}
	for _, id := range ids {
		format := target.outdatedFormat
		if versions[id] == 0 {
			format = target.orphanedFormat
		}
		report.addFinding(Finding{Area: AreaSearch, ProductID: id, Message: fmt.Sprintf(format, id)})
	}
	if !shouldFix {
		return nil
	}
	return target.repairEntries(ctx, ids)
}

// confirmDrift returns those of ids that verifyAgain returns too, and that meanwhile had no pending job and no
// change of version. It also returns their versions.
func (c Checker) confirmDrift(
	ctx context.Context, ids []int64, verifyAgain func(context.Context, []int64) ([]int64, error),
) ([]int64, map[int64]int64, error) {
	previousVersions, err := c.readVersions(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	hasPendingJob, err := c.queue.FindPendingKeys(ctx, product.PostprocessKind, ids)
	if err != nil {
		return nil, nil, err
	}
	ids = slices.DeleteFunc(ids, func(id int64) bool { return hasPendingJob[id] })
	if len(ids) == 0 {
		return nil, nil, nil
	}
	confirmedIDs, err := verifyAgain(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	currentVersions, err := c.readVersions(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	ids = slices.DeleteFunc(ids, func(id int64) bool {
		return currentVersions[id] != previousVersions[id] || !slices.Contains(confirmedIDs, id)
	})
	return ids, currentVersions, nil
}

// readVersions returns the version of each product of ids. A deleted product has no entry.
func (c Checker) readVersions(ctx context.Context, ids []int64) (map[int64]int64, error) {
	versions := make(map[int64]int64, len(ids))
	for chunk := range slices.Chunk(ids, loadChunkSize) {
		products, err := c.catalog.LoadProducts(ctx, chunk)
		if err != nil {
			return nil, fmt.Errorf("read product versions: %w", err)
		}
		for _, p := range products {
			versions[p.ID] = p.Version
		}
	}
	return versions, nil
}

package consistency

import (
	"context"
	"fmt"
	"slices"
)

func (c Checker) checkImages(ctx context.Context, shard byte, shouldFix bool, report *Report) error {
	result, err := c.images.AuditShard(ctx, shard)
	if err != nil {
		return fmt.Errorf("audit image shard %c: %w", shard, err)
	}
	report.Images += result.ImageCount
	report.FailedImages += result.FailedCount
	report.RetryingImages += result.RetryingCount
	productIDs := make([]int64, len(result.Drift))
	for i, drift := range result.Drift {
		productIDs[i] = drift.ProductID
		message := fmt.Sprintf("image %s of product %d %s", drift.ImageID, drift.ProductID, drift.Type)
		report.addFinding(Finding{Area: AreaThumbnails, ProductID: drift.ProductID, Message: message})
	}
	if !shouldFix {
		return nil
	}
	slices.Sort(productIDs)
	return c.images.EnqueueRebuilds(ctx, slices.Compact(productIDs))
}

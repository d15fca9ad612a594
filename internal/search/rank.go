package search

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/search/memindex"
	"aftersave/internal/updatelog"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	halfLifeDays = 7
	// Interest older than retentionDays has a weight below 0.001, and is deleted when its product is next ranked.
	retentionDays = 10 * halfLifeDays

	rankBatchSize     = 500
	rankSliceDuration = time.Second
)

// computePopularity returns the scaled logarithm of the weighted sum of dailyInterest. It uses forward decay:
// the weight of each new day grows, instead of the weights of past days shrinking. The order of products is the same,
// and a product without new interest needs no update.
func computePopularity(dailyInterest []interest, today int64) int64 {
	var sum float64
	for _, row := range dailyInterest {
		sum += float64(max(row.Points, 0)) * math.Exp2(float64(row.Day-today)/halfLifeDays)
	}
	if sum == 0 {
		return 0
	}
	return int64(math.Round(memindex.PopularityScale * (math.Log2(sum) + float64(today)/halfLifeDays)))
}

// RankProducts is the job step that recomputes the popularity of products with new interest. Their rows remain
// flagged as unranked until the new popularity commits, so the next run completes a failed one.
func (x *Index) RankProducts(ctx context.Context, job *jobs.Job) error {
	return job.RunInSlices(rankSliceDuration, func() (bool, error) { return x.rankBatch(ctx) })
}

func (x *Index) rankBatch(ctx context.Context) (done bool, err error) {
	ids, err := listUnrankedIDs(ctx, x.db, rankBatchSize)
	if err != nil || len(ids) == 0 {
		return true, err
	}
	isLastBatch := len(ids) < rankBatchSize
	slices.Sort(ids)
	ids = slices.Compact(ids)
	err = x.db.Write(ctx, func(tx *database.Tx) error {
		return recomputePopularities(ctx, tx, ids, x.db.Now())
	})
	return isLastBatch, err
}

func recomputePopularities(ctx context.Context, tx *database.Tx, ids []int64, now database.Time) error {
	today := convertToDay(now)
	rows, err := claimInterest(ctx, tx, ids, today-retentionDays)
	if err != nil {
		return err
	}
	interestByID := map[int64][]interest{}
	for _, row := range rows {
		interestByID[row.ProductID] = append(interestByID[row.ProductID], row)
	}
	popularities := make([]int64, len(ids))
	for i, id := range ids {
		popularities[i] = computePopularity(interestByID[id], today)
	}
	if err := product.UpdatePopularities(ctx, tx, ids, popularities); err != nil {
		return err
	}
	if err := updatelog.Append(ctx, tx, now, ids); err != nil {
		return err
	}
	return tx.SetSetting(ctx, rankingVersionSetting, rand.Text())
}

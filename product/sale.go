package product

import (
	"context"
	"slices"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

const (
	// SaleCheckInterval is the longest time between two runs of the job that ends sales.
	SaleCheckInterval = time.Minute
	// salesPerTransaction limits the products that one transaction of that job loads.
	salesPerTransaction = 200
)

// endExpiredSale restores the regular price if the sale has ended at the time now.
func (p *Product) endExpiredSale(now database.Time) {
	if p.SaleEndsAt == 0 || p.SaleEndsAt > now {
		return
	}
	if p.CompareAtPrice.IsSet() {
		p.Price = p.CompareAtPrice
	}
	p.CompareAtPrice = Price{}
	p.SaleEndsAt = 0
}

// reviseSale makes the sale fields of p consistent after input has been applied to it.
func (p *Product) reviseSale(input *Input, now database.Time) error {
	p.endExpiredSale(now)
	if p.SaleEndsAt == 0 || p.CompareAtPrice.IsSet() {
		return nil
	}
	if input.SaleEndsAt.Given {
		return newFieldErrors("sale_ends_at", validation.CodeRegularPriceRequired)
	}
	p.SaleEndsAt = 0
	return nil
}

// hasImminentSaleEnd reports whether the batch has set a sale end that the next periodic run could be too late for.
func (set *workingSet) hasImminentSaleEnd() bool {
	horizon := set.now.Add(2 * SaleCheckInterval)
	return slices.ContainsFunc(set.entries, func(e *entry) bool {
		endsAt := e.current.SaleEndsAt
		return endsAt != 0 && endsAt < horizon && (e.stored == nil || e.stored.SaleEndsAt != endsAt)
	})
}

// EndSales is the job step that saves each product whose sale has expired, which restores its regular price.
// It reschedules job for the next end of a sale, if that precedes the next periodic run.
func (c *Catalog) EndSales(ctx context.Context, job *jobs.Job) error {
	return job.RunInSlices(time.Second, func() (bool, error) {
		nextEndsAt, savedCount, err := c.endExpiredSales(ctx)
		if err != nil || savedCount > 0 {
			return false, err
		}
		if nextEndsAt != 0 {
			job.Reschedule(min(nextEndsAt.Sub(c.db.Now()), SaleCheckInterval))
		}
		return true, nil
	})
}

// endExpiredSales ends up to salesPerTransaction sales. If none has expired, it returns the next end or 0.
func (c *Catalog) endExpiredSales(ctx context.Context) (nextEndsAt database.Time, savedCount int, err error) {
	sales, err := c.readEarliestSales(ctx, salesPerTransaction)
	if err != nil || len(sales) == 0 {
		return 0, 0, err
	}
	now := c.db.Now()
	var changes []Change
	for _, sale := range sales {
		if sale.EndsAt <= now {
			target := Target{ID: sale.ProductID}
			changes = append(changes, Change{Op: Patch, Target: target, Source: SourceSale, Bulk: true})
		}
	}
	if len(changes) == 0 {
		return sales[0].EndsAt, 0, nil
	}
	_, err = c.SaveAll(ctx, changes, nil)
	return 0, len(changes), err
}

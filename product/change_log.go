package product

import (
	"context"
	"fmt"
	"slices"

	"aftersave/jobs"
)

// notifyConsumer names the cursor of the notify step.
const notifyConsumer = "notify"

// ChangeLog holds the notifiable change records of a product that the notify step has not processed yet.
type ChangeLog struct {
	// Records is sorted by version.
	Records []ChangeRecord
	// CursorState is the last state that was passed to AdvanceCursor, or empty.
	CursorState string

	lastVersion int64
}

// ReadChangeLog returns the change records up to p.Version. Later ones belong to the next run of the product's job.
func (c *Catalog) ReadChangeLog(ctx context.Context, p *Product) (ChangeLog, error) {
	cursors, err := c.ReadCursors(ctx, p.ID)
	if err != nil {
		return ChangeLog{}, err
	}
	cursor := cursors[notifyConsumer]
	history, err := c.ReadHistory(ctx, p, cursor.Version)
	if err != nil {
		return ChangeLog{}, err
	}
	log := ChangeLog{CursorState: cursor.State, lastVersion: history.Version}
	// A record stores only old values, so the offers are reconstructed backwards from the current state.
	reverted := *p
	for _, record := range slices.Backward(history.Records) {
		if err := record.fillOffersAndRevert(&reverted); err != nil {
			return ChangeLog{}, fmt.Errorf("decode change %d of product %d: %w", record.Version, p.ID, err)
		}
		if record.Notifiable {
			log.Records = append(log.Records, record)
		}
	}
	slices.Reverse(log.Records)
	return log, nil
}

// fillOffersAndRevert sets Before and After, and modifies p from its state after the change to its state before it.
// An offer that did not exist, or that no shopper could have seen, is the other offer without its visibility.
func (r *ChangeRecord) fillOffersAndRevert(p *Product) error {
	r.After = p.GetOffer()
	err := r.revertProduct(p)
	r.Before = p.GetOffer()
	switch {
	case r.Outcome == Deleted:
		r.After = r.Before
		r.After.Visible = false
	case r.Outcome == Created && len(r.Previous) == 0 || r.FirstPublication:
		r.Before = r.After
		r.Before.Visible = false
	}
	return err
}

// AdvanceCursor marks the records in log as processed, and stores state for the next ReadChangeLog.
// Both commit with the other writes of the step.
func (c *Catalog) AdvanceCursor(job *jobs.Job, log ChangeLog, state string) {
	c.StageCursor(job, notifyConsumer, Cursor{Version: log.lastVersion, State: state})
}

// DiscardChanges marks the records up to p.Version as processed and clears the cursor's state, without reading them.
func (c *Catalog) DiscardChanges(job *jobs.Job, p *Product) {
	c.StageCursor(job, notifyConsumer, Cursor{Version: p.Version})
}

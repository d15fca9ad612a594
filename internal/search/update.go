package search

import (
	"context"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/search/memindex"
	"aftersave/internal/search/prefixindex"
	"aftersave/internal/search/text"
	"aftersave/internal/updatelog"
	"aftersave/jobs"
	"aftersave/product"
)

const pruneSliceDuration = time.Second

// update is the state that the indexes should contain for one product.
type update struct {
	entry entry
	name  prefixindex.Name
	// isPrepared is true if name has been written to Redis.
	isPrepared bool
}

func newUpdate(p *product.Product) update {
	e := entry{ProductID: p.ID, Version: p.Version}
	if !p.Deleted {
		document := buildDocument(p)
		document.Text = text.BuildIndexedText(ExtractFields(p))
		e.Document = memindex.EncodeDocument(&document)
	}
	if p.Visible() {
		e.SuggestedNames = joinNames(p)
	}
	return update{entry: e, name: prefixindex.NewName(p.ID, p.Version, e.SuggestedNames)}
}

func (u update) isDeletion() bool { return len(u.entry.Document) == 0 }

// IndexProduct is the job step that adds p to the search and suggestion indexes, or removes it if it is deleted.
func (x *Index) IndexProduct(ctx context.Context, job *jobs.Job, p *product.Product) error {
	productUpdate := newUpdate(p)
	// A Redis failure must not delay the subsequent steps. A refill adds the name later.
	productUpdate.isPrepared = x.prepareNames(ctx, []prefixindex.Name{productUpdate.name})
	x.updateWriter.Stage(job, productUpdate)
	return ctx.Err()
}

func (x *Index) writeUpdates(ctx context.Context, tx *database.Tx, updates []update) error {
	var editedIDs, deletedIDs []int64
	for _, productUpdate := range updates {
		if productUpdate.entry.Version != 1 {
			editedIDs = append(editedIDs, productUpdate.entry.ProductID)
		}
		if productUpdate.isDeletion() {
			deletedIDs = append(deletedIDs, productUpdate.entry.ProductID)
		}
	}
	oldEntries, err := lockEntries(ctx, tx, editedIDs)
	if err != nil {
		return err
	}
	if err := x.applyUpdates(ctx, tx, oldEntries, updates, false); err != nil {
		return err
	}
	return deleteInterest(ctx, tx, deletedIDs)
}

// applyUpdates writes the names and the entries of updates, and appends their ids to the update log.
// Unless isRepair is true, it skips an update that is older than its entry in oldEntries.
func (x *Index) applyUpdates(
	ctx context.Context, tx *database.Tx, oldEntries map[int64]entry, updates []update, isRepair bool,
) error {
	var ids []int64
	var entries []entry
	var renames []prefixindex.Rename
	allPrepared := true
	for _, productUpdate := range updates {
		oldEntry := oldEntries[productUpdate.entry.ProductID]
		if oldEntry.Version > productUpdate.entry.Version && !productUpdate.isDeletion() && !isRepair {
			// A rebuild has indexed a newer version since this job loaded the product.
			continue
		}
		ids = append(ids, productUpdate.entry.ProductID)
		entries = append(entries, productUpdate.entry)
		renames = append(renames, prefixindex.Rename{
			OldVersion: oldEntry.Version,
			OldText:    oldEntry.SuggestedNames,
			New:        productUpdate.name,
			IsRepair:   isRepair,
		})
		allPrepared = allPrepared && productUpdate.isPrepared
	}
	if len(ids) == 0 {
		return nil
	}
	applyRenames := x.applyUnpreparedRenames
	if allPrepared {
		applyRenames = x.sortedSet.ApplyRenames
	}
	if err := applyRenames(ctx, tx, renames); err != nil {
		return err
	}
	if err := writeEntries(ctx, tx, oldEntries, entries); err != nil {
		return err
	}
	return updatelog.Append(ctx, tx, x.db.Now(), ids)
}

// PruneUpdateLog is the job step that deletes the rows of the update log that every running process has read.
func (x *Index) PruneUpdateLog(ctx context.Context, job *jobs.Job) error {
	return job.RunInSlices(pruneSliceDuration, func() (bool, error) { return updatelog.PruneBatch(ctx, x.db) })
}

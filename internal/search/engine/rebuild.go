package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"aftersave/jobs"
)

// RebuildRange is the job step that writes the documents of the ids in [firstID, lastID]. The range that starts
// at 0 also deletes the documents that no range covers.
func (e *Engine) RebuildRange(ctx context.Context, job *jobs.Job, firstID, lastID int64) error {
	if err := job.AcquireSlot(ctx); err != nil {
		return err
	}
	if firstID == 0 {
		if err := e.DeleteExtraDocuments(ctx); err != nil {
			return err
		}
	}
	maxID, err := e.Catalog.ReadMaxID(ctx)
	if err != nil {
		return err
	}
	return e.RepairEntries(ctx, listIDs(max(firstID, 1), min(lastID, maxID)))
}

func listIDs(firstID, lastID int64) []int64 {
	var ids []int64
	for id := firstID; id <= lastID; id++ {
		ids = append(ids, id)
	}
	return ids
}

// RepairEntries writes or deletes the documents of ids. Each document that the engine rejects gets a job of its own.
func (e *Engine) RepairEntries(ctx context.Context, ids []int64) error {
	documentErrs, err := e.syncProducts(ctx, ids, func(document) {})
	if err != nil {
		return err
	}
	isWritten := func(id int64) bool { return documentErrs[formatID(id)] == nil }
	return e.enqueueRepairs(ctx, slices.DeleteFunc(slices.Clone(ids), isWritten), 0)
}

// ExtraIDs holds the ids of documents that are outside the range of product ids.
type ExtraIDs struct {
	// Numeric ids may belong to products that have been created since.
	Numeric []int64
	Foreign []string
}

// ListExtraIDs returns up to maxListedIDs ids.
func (e *Engine) ListExtraIDs(ctx context.Context) (ExtraIDs, error) {
	maxID, err := e.Catalog.ReadMaxID(ctx)
	if err != nil {
		return ExtraIDs{}, err
	}
	ids, err := e.client.listIDsOutside(ctx, maxID)
	var extra ExtraIDs
	for _, text := range ids {
		id, _ := strconv.ParseInt(text, 10, 64)
		if id > 0 && id <= jobs.MaxKey && formatID(id) == text {
			extra.Numeric = append(extra.Numeric, id)
		} else {
			extra.Foreign = append(extra.Foreign, text)
		}
	}
	return extra, e.wrapError(err)
}

// DeleteExtraDocuments deletes the documents that ListExtraIDs finds, unless they have a published product.
func (e *Engine) DeleteExtraDocuments(ctx context.Context) error {
	var previous ExtraIDs
	for {
		extra, err := e.ListExtraIDs(ctx)
		// A mapping that makes id a string would yield the same ids forever.
		isRepeat := slices.Equal(extra.Numeric, previous.Numeric) && slices.Equal(extra.Foreign, previous.Foreign)
		if err != nil || isRepeat {
			return err
		}
		if err := errors.Join(e.RepairEntries(ctx, extra.Numeric), e.deleteForeign(ctx, extra.Foreign)); err != nil {
			return err
		}
		if len(extra.Numeric)+len(extra.Foreign) < maxListedIDs {
			return nil
		}
		previous = extra
	}
}

func (e *Engine) deleteForeign(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	deletions := make([]document, len(ids))
	for i, id := range ids {
		deletions[i].id = id
	}
	documentErrs, err := e.client.writeDocuments(ctx, deletions, e.DB.Now())
	return e.wrapError(errors.Join(append(slices.Collect(maps.Values(documentErrs)), err)...))
}

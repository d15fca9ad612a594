package catalogio

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/product"
)

// ErrNotUndoable is returned by UndoImport for an import that is running, is a dry run or has no recorded changes.
var ErrNotUndoable = validation.New(validation.CodeImportNotUndoable, nil)

// UndoCounts holds the number of products with each outcome of an undo.
type UndoCounts struct {
	Reverted int `json:"reverted" doc:"Products that were deleted again, or that have all their earlier values."`
	Kept     int `json:"kept" doc:"Products of which something was left as it is. The report's errors say what."`
}

// CanUndo reports whether UndoImport accepts the import.
func (r Report) CanUndo() bool {
	return !r.DryRun && !r.State.IsActive() && r.State != StateUndone && len(r.Changes) > 0
}

// UndoImport starts to revert the changes of the import with that id. It deletes the products that the import created,
// and restores the fields that it changed, except where they have been edited since.
func (im *Importer) UndoImport(ctx context.Context, id int64) (Report, error) {
	report, err := im.ReadReport(ctx, id, 0)
	if err != nil {
		return Report{}, err
	}
	if !report.CanUndo() {
		return Report{}, ErrNotUndoable
	}
	err = im.db.Write(ctx, func(tx *database.Tx) error {
		// An import whose job has failed is still stored as running.
		if err := MarkCancelled(ctx, tx, []int64{id}); err != nil {
			return err
		}
		im.enqueueImport(tx, id)
		return startUndo(ctx, tx, id)
	})
	if err != nil {
		return Report{}, err
	}
	return im.ReadReport(ctx, id, 0)
}

// undoResult holds what reverting one chunk adds to its import.
type undoResult struct {
	chunk      int
	counts     UndoCounts
	errors     []RowError
	deletedIDs []int64
}

// undoNextChunk reverts the last chunk that has not been reverted, and reports whether there was none.
func (im *Importer) undoNextChunk(ctx context.Context, record *importRecord) (isDone bool, err error) {
	chunks, err := im.readChangesBefore(ctx, record.ID, record.chunkCount-record.undoneChunkCount)
	if err != nil {
		return false, err
	}
	if len(chunks) == 0 {
		return true, im.finishUndo(ctx, record.ID)
	}
	imported, err := decodeProductChanges(chunks[0].Content)
	if err != nil {
		return false, err
	}
	saves := make([]product.SavedVersion, len(imported))
	for i, change := range imported {
		saves[i] = product.SavedVersion{ProductID: change.ProductID, Version: change.Version}
	}
	reversals, err := im.catalog.PlanReversals(ctx, saves)
	if err != nil {
		return false, err
	}
	changes := record.listUndoChanges(reversals)
	hasConflict := func(result product.Result) bool { return errors.Is(result.Err, product.ErrVersionConflict) }
	_, err = im.catalog.SaveAll(ctx, changes, func(tx *database.Tx, results []product.Result) error {
		// A product was saved after its reversal was planned, so the chunk is planned again.
		if slices.ContainsFunc(results, hasConflict) {
			return errStaleAttempt
		}
		result := buildUndoResult(imported, reversals, results)
		result.chunk = chunks[0].Chunk
		return completeUndoChunk(ctx, tx, record, result)
	})
	if err != nil {
		return false, err
	}
	record.undoneChunkCount = record.chunkCount - chunks[0].Chunk
	return false, nil
}

func (record *importRecord) listUndoChanges(reversals []product.Reversal) []product.Change {
	var changes []product.Change
	for _, reversal := range reversals {
		if reversal.Change != nil {
			change := *reversal.Change
			change.Silent = !record.Notify
			change.Bulk = true
			change.Actor = record.formatActor()
			changes = append(changes, change)
		}
	}
	return changes
}

// formatActor returns the actor of the import's change records.
func (record *importRecord) formatActor() string { return "import " + strconv.FormatInt(record.ID, 10) }

// buildUndoResult takes one of results for each of reversals that has a change.
func buildUndoResult(imported []ProductChange, reversals []product.Reversal, results []product.Result) *undoResult {
	result := &undoResult{}
	for i, reversal := range reversals {
		reason := reversal.Err
		if len(reversal.KeptFields) > 0 {
			reason = validation.New(validation.CodeUndoFieldsKept, validation.Args{
				"Fields": strings.Join(reversal.KeptFields, ", "),
			})
		}
		if reversal.Change != nil {
			if results[0].Err != nil {
				reason = results[0].Err
			}
			if results[0].Outcome == product.Deleted {
				result.deletedIDs = append(result.deletedIDs, imported[i].ProductID)
			}
			results = results[1:]
		}
		if reason == nil {
			result.counts.Reverted++
			continue
		}
		result.counts.Kept++
		args := validation.Args{"Name": quoteValue(imported[i].Name, maxQuotedRunes), "Cause": reason}
		message := validation.New(validation.CodeUndoIncomplete, args).Error()
		result.errors = append(result.errors, RowError{Row: imported[i].Row, Message: message, Undo: true})
	}
	return result
}

package httpstep

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"aftersave/jobs"
	"aftersave/product"
)

const (
	// cursorPrefix and the name of a step form the consumer of its cursor.
	cursorPrefix = "step:"
	imagesField  = "images"
	inStockField = "in_stock"
)

// pendingChange is the net effect of the saves of a product that a step has not completed.
type pendingChange struct {
	// version is the version that the step completes.
	version int64
	// isPending is false if the step needs no call.
	isPending bool
	// hasLateImages is true if an image that was not ready at the step's last run is ready now, as after a retry
	// of its download. That creates no version.
	hasLateImages bool
	// needsCursor is false if the stored cursor already has version.
	needsCursor bool
	isDeleted   bool
	// before is nil if the product did not exist when the step last completed, or if its state then is unknown.
	before *product.Product
	// after is the current state or, for a deleted product, the last.
	after *product.Product
}

// findCursor returns the last version that the named step has completed. A step that has no cursor of its own,
// such as a renamed one, starts from the last version that the whole job completed.
func findCursor(cursors map[string]product.Cursor, stepName string) (version int64, found bool) {
	cursor, found := cursors[cursorPrefix+stepName]
	if !found {
		cursor, found = cursors[cursorPrefix+handoverStep]
	}
	return cursor.Version, found
}

func (s *Service) readChange(
	ctx context.Context, job *jobs.Job, p *product.Product, stepName string,
) (pendingChange, error) {
	cursors, err := s.Catalog.ReadCursors(ctx, p.ID)
	if err != nil {
		return pendingChange{}, err
	}
	cursorVersion, hasCursor := findCursor(cursors, stepName)
	history, err := s.Catalog.ReadHistory(ctx, p, cursorVersion)
	if err != nil {
		return pendingChange{}, err
	}
	ownCursor, hasOwnCursor := cursors[cursorPrefix+stepName]
	hasLateImages := slices.ContainsFunc(p.Images, func(image product.Image) bool {
		return image.State == product.ImageReady && slices.Contains(strings.Fields(ownCursor.State), image.ID)
	})
	change := pendingChange{
		isPending:     hasLateImages,
		hasLateImages: hasLateImages,
		version:       history.Version,
		needsCursor:   !hasOwnCursor || cursorVersion < history.Version || hasLateImages,
		isDeleted:     p.Deleted,
		after:         p,
	}
	if !hasCursor && len(history.Records) == 0 && job.Source != jobs.SourceRebuild {
		// An earlier release queued this job, and stored no change record.
		change.isPending = true
		return change, nil
	}
	records := history.Records
	if !hasCursor {
		records = records[s.findFirstRelevantRecord(job, records):]
	}
	for len(records) > 0 && records[0].SkipSteps {
		records = records[1:]
	}
	if len(records) == 0 {
		change.before = p
		return change, nil
	}
	change.isPending = true
	if p.Deleted {
		lastState, err := history.RevertTo(history.Version - 1)
		if err != nil {
			return pendingChange{}, err
		}
		change.after = cmp.Or(lastState, p)
	}
	change.before, err = history.RevertTo(records[0].Version - 1)
	return change, err
}

// findFirstRelevantRecord returns the index of the first of records that a step without any cursor must see: those
// since steps were first declared, and those of a job that was already waiting then.
func (s *Service) findFirstRelevantRecord(job *jobs.Job, records []product.ChangeRecord) int {
	cutoff := min(s.declarations.firstDeclaredAt, job.EnqueuedAt)
	index := 0
	for index < len(records) && records[index].SavedAt < cutoff {
		index++
	}
	// The save that enqueued a job has a slightly earlier time than the job.
	if job.Source != jobs.SourceRebuild && (cutoff == job.EnqueuedAt || index == len(records)) {
		return max(index-1, 0)
	}
	return index
}

func (s *Service) stageCursor(job *jobs.Job, stepName string, change pendingChange) {
	if change.needsCursor {
		s.Catalog.StageCursor(job, cursorPrefix+stepName, change.buildCursor())
	}
}

// buildCursor returns the cursor after c, whose state lists the ids of the images that are not ready.
func (c pendingChange) buildCursor() product.Cursor {
	var unreadyIDs []string
	for _, image := range c.after.Images {
		if image.State != product.ImageReady {
			unreadyIDs = append(unreadyIDs, image.ID)
		}
	}
	return product.Cursor{Version: c.version, State: strings.Join(unreadyIDs, " ")}
}

// listProductFields returns the names of the fields that listChangedFields can return.
func listProductFields() []string {
	var names []string
	for _, field := range product.ListFields() {
		names = append(names, field.Name)
	}
	return append(names, imagesField, inStockField)
}

// listChangedFields returns every field for a new product.
func (c pendingChange) listChangedFields() []string {
	if c.before == nil {
		return listProductFields()
	}
	names := product.ListChangedFields(c.before, c.after)
	if c.hasLateImages && !slices.Contains(names, imagesField) {
		names = append(names, imagesField)
	}
	if c.before.IsInStock() != c.after.IsInStock() {
		names = append(names, inStockField)
	}
	return names
}

// matchesFields reports whether c causes a call to a step that has watchFields, which may be empty.
func (c pendingChange) matchesFields(watchFields []string) bool {
	if !c.isPending || c.isDeleted || len(watchFields) == 0 {
		return c.isPending
	}
	isWatched := func(field string) bool { return slices.Contains(watchFields, field) }
	return slices.ContainsFunc(c.listChangedFields(), isWatched)
}

package product

import (
	"context"
	"fmt"
	"math"
	"slices"

	"aftersave/jobs"
)

// History holds the latest change records of a product, from which its earlier states can be reconstructed.
type History struct {
	// Records is sorted by version.
	Records []ChangeRecord
	// Version is the product's version or, if it is deleted, that of its deletion. If the records of a deleted product
	// are all at or below the afterVersion of ReadHistory, it is that afterVersion.
	Version int64

	current Product
}

// Cursor is the position of one consumer, such as a step, in the change records of one product.
// The records after the lowest cursor of a product are not pruned.
type Cursor struct {
	// Version is the last version that the consumer has processed.
	Version int64
	// State is the consumer's own data, of at most 64 KB.
	State string
}

// versionRange selects the change records of one product whose versions are above afterVersion, up to lastVersion.
type versionRange struct {
	productID    int64
	afterVersion int64
	lastVersion  int64
}

// ReadHistory returns the change records of p from afterVersion, exclusive, to the state that p has. Later ones belong
// to the next run of the product's job. Concurrent calls share one query.
func (c *Catalog) ReadHistory(ctx context.Context, p *Product, afterVersion int64) (History, error) {
	history := History{Version: p.Version, current: *p}
	versions := versionRange{productID: p.ID, afterVersion: afterVersion, lastVersion: p.Version}
	if p.Deleted {
		versions.lastVersion = math.MaxInt64
	}
	if afterVersion >= versions.lastVersion {
		return history, nil
	}
	records, err := c.changeRecordBatcher.Do(ctx, versions)
	if err != nil {
		return History{}, fmt.Errorf("read the changes of product %d: %w", p.ID, err)
	}
	history.Records = records
	if p.Deleted {
		history.truncateAtDeletion(afterVersion)
	}
	return history, nil
}

// truncateAtDeletion drops the records of a product that was restored after it was loaded as deleted.
func (h *History) truncateAtDeletion(afterVersion int64) {
	for index, record := range slices.Backward(h.Records) {
		if record.Outcome == Deleted {
			h.Records = h.Records[:index+1]
			h.Version = record.Version
			return
		}
	}
	h.Records = nil
	h.Version = afterVersion
}

// RevertTo returns the product as it was at version, or nil if it did not exist then. The version must not be below
// the afterVersion of ReadHistory. Images have the processing states that they had when they were last modified, and
// UpdatedAt is exact only if Records includes version.
func (h *History) RevertTo(version int64) (*Product, error) {
	reverted := h.current
	for _, record := range slices.Backward(h.Records) {
		if record.Version <= version {
			reverted.Version = record.Version
			reverted.UpdatedAt = record.SavedAt
			break
		}
		if err := record.revertProduct(&reverted); err != nil {
			return nil, fmt.Errorf("revert change %d of product %d: %w", record.Version, reverted.ID, err)
		}
		reverted.Version = version
		reverted.UpdatedAt = record.SavedAt
	}
	if reverted.Deleted {
		return nil, nil
	}
	return &reverted, nil
}

// ReadCursors returns the cursors of a product by consumer. Concurrent calls share one query, and may share the map.
func (c *Catalog) ReadCursors(ctx context.Context, productID int64) (map[string]Cursor, error) {
	cursors, err := c.cursorBatcher.Do(ctx, productID)
	if err != nil {
		return nil, fmt.Errorf("read the change cursors of product %d: %w", productID, err)
	}
	return cursors, nil
}

// StageCursor stages cursor for the product whose id is job.Key. It commits with the other writes of the step.
// The name consumer has at most 63 bytes.
func (c *Catalog) StageCursor(job *jobs.Job, consumer string, cursor Cursor) {
	c.cursorWriter.Stage(job, cursorRow{
		ProductID: job.Key, Consumer: consumer, Version: cursor.Version, State: cursor.State,
	})
}

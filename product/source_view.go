package product

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// RestorePeriod is the time for which a product that the source view deleted returns when its key does. The product
// is restored from the record of its deletion.
const RestorePeriod = HistoryRetention

// SetSourceFields names the fields, "images" included, that the source view sets. From then on only the view can
// create or delete a product that has an external id, or change those fields of one.
func (c *Catalog) SetSourceFields(names []string) { c.sourceFields.Store(&names) }

// GetSourceFields returns the fields of p that belong to the source view, or nil.
func (c *Catalog) GetSourceFields(p *Product) []string {
	if names := c.sourceFields.Load(); names != nil && p.ExternalID != "" {
		return *names
	}
	return nil
}

// checkOwnership returns an error if change alters what belongs to the source view. A write of the value that a
// field already has is accepted, so that a client can send back a product that it has read.
func (set *workingSet) checkOwnership(change *Change, before, after Product) error {
	isExempt := change.Source == SourceView || change.Source == SourceSale
	if set.sourceFields == nil || isExempt || before.ExternalID == "" && after.ExternalID == "" {
		return nil
	}
	if before.Version == 0 || after.Deleted {
		return validation.New(validation.CodeSourceProductOwned, nil)
	}
	before.endExpiredSale(set.now)
	for _, name := range ListChangedFields(&before, &after) {
		if slices.Contains(*set.sourceFields, name) {
			return validation.NewFieldError(name, validation.CodeSourceFieldOwned, nil)
		}
	}
	return nil
}

// loadRestorableProducts reads the deleted products whose keys the source view's changes bring back.
func (set *workingSet) loadRestorableProducts(
	ctx context.Context, reader database.Reader, changes []*validatedChange,
) error {
	var externalIDs []string
	for _, change := range changes {
		key := change.Target.ExternalID
		if change.Source == SourceView && set.releasedVersions[key] > 0 && set.byExternalID[key] == nil {
			externalIDs = append(externalIDs, key)
		}
	}
	deletions, err := readViewDeletions(ctx, reader, externalIDs, set.now.Add(-RestorePeriod))
	if err != nil {
		return err
	}
	set.restorableProducts = make(map[string]Product, len(deletions))
	for _, deletion := range deletions {
		p := Product{
			ID: deletion.ProductID, Version: deletion.Version, UpdatedAt: deletion.SavedAt,
			Deleted: true, wasPublished: deletion.WasPublished,
		}
		if err := p.decodeFields(deletion.Previous); err != nil {
			return fmt.Errorf("restore product %d: %w", p.ID, err)
		}
		for i, image := range p.Images {
			// The job that retried the download has ended, so the product's next job starts it again.
			if image.IsRetrying() {
				p.Images[i].Error = ""
				p.Images[i].RetryAfter = 0
				p.Images[i].RetryUntil = 0
			}
		}
		set.restorableProducts[p.ExternalID] = p
	}
	return nil
}

package product

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/validation"
)

// SavedVersion identifies one save of a product.
type SavedVersion struct{ ProductID, Version int64 }

// Reversal is the plan to undo one save.
type Reversal struct {
	// Change is nil if there is nothing to revert. It fails with ErrVersionConflict if the product is saved before it.
	Change *Change
	// KeptFields names the fields of the save that have been edited since, or that cannot be restored.
	KeptFields []string
	// Err is the reason why no part of the save can be undone, or nil.
	Err error
}

// PlanReversals returns a reversal for each of saves, which must be creations or updates. A creation is undone only if
// the product is still as it was created.
func (c *Catalog) PlanReversals(ctx context.Context, saves []SavedVersion) ([]Reversal, error) {
	ids := make([]int64, len(saves))
	for i, save := range saves {
		ids[i] = save.ProductID
	}
	products, err := c.loadJobProducts(ctx, c.db, ids, noLock)
	if err != nil {
		return nil, err
	}
	ranges := make([]versionRange, len(saves))
	for i, save := range saves {
		ranges[i] = versionRange{
			productID: save.ProductID, afterVersion: save.Version - 1, lastVersion: products[i].Version,
		}
	}
	var records [][]ChangeRecord
	// SQLite limits the depth of an expression, and so the number of ranges in one query.
	for chunk := range slices.Chunk(ranges, maxLookupValues) {
		chunkRecords, err := c.readChangeRecords(ctx, chunk)
		if err != nil {
			return nil, fmt.Errorf("read the changes to revert: %w", err)
		}
		records = append(records, chunkRecords...)
	}
	reversals := make([]Reversal, len(saves))
	for i, save := range saves {
		history := History{Records: records[i], Version: products[i].Version, current: *products[i]}
		reversals[i], err = c.planReversal(&history, save.Version)
		if err != nil {
			return nil, err
		}
	}
	return reversals, nil
}

func (c *Catalog) planReversal(history *History, version int64) (Reversal, error) {
	current := history.current
	if current.Deleted {
		return Reversal{}, nil
	}
	if len(history.Records) == 0 || history.Records[0].Version != version {
		return Reversal{Err: validation.New(validation.CodeChangeRecordExpired, nil)}, nil
	}
	before, err := history.RevertTo(version - 1)
	if err != nil {
		return Reversal{}, err
	}
	after, err := history.RevertTo(version)
	if err != nil || after == nil {
		return Reversal{}, err
	}
	var savedFields []string
	if before != nil {
		savedFields = ListChangedFields(before, after)
	}
	// The end of a sale is a consequence of the save, not an edit.
	after.endExpiredSale(c.db.Now())
	current.endExpiredSale(c.db.Now())
	editedFields := ListChangedFields(after, &current)
	change := &Change{
		Op: Delete, Target: Target{ID: current.ID}, IfVersion: []int64{current.Version}, Source: SourceUndo,
	}
	switch {
	case before == nil && len(editedFields) > 0:
		return Reversal{KeptFields: editedFields}, nil
	case before == nil:
		return Reversal{Change: change}, nil
	}
	input, keptFields, err := c.buildRestoringInput(before, &current, savedFields, editedFields)
	change.Op = Patch
	// The earlier values are valid, although a reference to an image that the product has is not a valid URL.
	change.AdjustInput = func(Product, Input) (Input, error) { return input, nil }
	return Reversal{Change: change, KeptFields: keptFields}, err
}

// listCoupledFields returns name and the fields that are consistent only together with it.
func listCoupledFields(name string) []string {
	for _, group := range [][]string{{"price", "compare_at_price", "sale_ends_at"}, {"category", "categories"}} {
		if slices.Contains(group, name) {
			return group
		}
	}
	return []string{name}
}

// buildRestoringInput returns the input that gives current the values of before, in those of savedFields that are
// not coupled with one of editedFields.
func (c *Catalog) buildRestoringInput(
	before, current *Product, savedFields, editedFields []string,
) (input Input, keptFields []string, err error) {
	isEdited := func(name string) bool { return slices.Contains(editedFields, name) }
	for _, name := range savedFields {
		coupledFields := listCoupledFields(name)
		isKept := slices.ContainsFunc(coupledFields, isEdited)
		if isKept || name == imagesField && !c.restoreImages(&input, before, current) {
			keptFields = append(keptFields, name)
			continue
		}
		for _, field := range fieldTable {
			if slices.Contains(coupledFields, field.Name) {
				if err := field.setInput(&input, field.formatValue(before)); err != nil {
					return Input{}, nil, fmt.Errorf("restore %s of product %d: %w", name, current.ID, err)
				}
			}
		}
	}
	return input, keptFields, nil
}

// restoreImages makes input list the images of before. It returns false if one of them is an upload that current no
// longer has, whose file may have been deleted.
func (c *Catalog) restoreImages(input *Input, before, current *Product) bool {
	var urls []string
	altsByURL := map[string]string{}
	filesByURL := map[string]Upload{}
	for _, image := range before.GetListedImages() {
		url := c.adapter.BuildOriginalPath(image.ID)
		switch {
		case findImage(current.Images, image.ID) >= 0:
		case image.SourceURL != "":
			url = image.SourceURL
		case image.SourcePath != "":
			filesByURL[url] = Upload{SourcePath: image.SourcePath, Digest: image.Digest}
		default:
			return false
		}
		urls = append(urls, url)
		altsByURL[url] = image.Alt
	}
	input.ImageURLs = NewField(urls)
	input.AltsByURL = altsByURL
	input.FilesByURL = filesByURL
	return true
}

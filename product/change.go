package product

import (
	"encoding/json"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

// Op is the operation of a Change. Its numeric values are part of the stored idempotency fingerprints.
type Op int

// Each operation except Create finds its product through Change.Target.
const (
	Create Op = iota
	// Patch sets the given fields.
	Patch
	// Upsert sets the given fields, and creates the product if it does not exist.
	Upsert
	// Replace is Upsert that also resets the omitted fields, except for the images.
	Replace
	Delete
)

// Target identifies a product by ID, else by ExternalID, else by SKU. If no product has ExternalID, SKU can
// still match a product that has no external id. The field order is part of the stored idempotency fingerprints.
type Target struct {
	ID         int64
	ExternalID string
	SKU        string
}

// Source is the interface through which a change was made. Its values are stored.
type Source string

// These are the values of Source.
const (
	SourceAPI    Source = "api"
	SourceAdmin  Source = "admin"
	SourceImport Source = "import"
	// SourceView is the view of the shop's own tables.
	SourceView Source = "view"
	// SourceSale is the job that ends sales.
	SourceSale Source = "sale"
	// SourceUndo is the reversal of an import.
	SourceUndo Source = "undo"
)

// Change is one request to Save.
type Change struct {
	Op     Op
	Target Target
	// IfVersion, unless nil, lists the versions that the product may have. AnyVersion matches all.
	IfVersion []int64
	// UnlessVersion lists the versions that the product must not have. With AnyVersion, it must not exist.
	UnlessVersion []int64
	Input         Input
	// AdjustInput, if set, replaces the validated Input once the product is locked. Its result is not validated
	// again, and its error rejects the change. For a new product, current.Version is 0. It runs once in each
	// attempt of the transaction, and must not modify its arguments.
	AdjustInput func(current Product, input Input) (Input, error)

	// Uploads and Input.ImageURLs together replace the product's images, or are appended to them if AddImages is
	// set. An image that the product already has keeps its id and its thumbnails.
	Uploads   []Upload
	AddImages bool
	// RefetchImages makes each of Input.ImageURLs a new image, which replaces the one that came from that URL.
	RefetchImages bool
	// RemoveImages lists image ids.
	RemoveImages []string

	// IdempotencyKey, unless empty, makes a repeat of this request return the product without changing it.
	IdempotencyKey string
	// Silent suppresses all notifications of this change, including those that a later change could trigger.
	Silent bool
	// Bulk marks a row of an import, whose job has a lower priority than those of interactive saves.
	Bulk      bool
	RequestID string
	// RequestedAt, unless 0, is the earlier time from which the delay of the job counts.
	RequestedAt database.Time

	// Source, Actor and SkipSteps are stored in the change record. An empty Source means SourceAPI.
	Source Source
	// Actor names who made the change, if that is known. It is truncated to 255 bytes.
	Actor string
	// SkipSteps marks a change for which the shop's own steps are not called.
	SkipSteps bool
}

// AnyVersion in Change.IfVersion or Change.UnlessVersion matches every product that exists.
const AnyVersion = -1

// MatchesVersion reports whether versions contains version or AnyVersion.
func MatchesVersion(versions []int64, version int64) bool {
	return slices.Contains(versions, version) || slices.Contains(versions, AnyVersion)
}

// Outcome is the effect of a Change. Its numeric values are stored in change records.
type Outcome int

// These are the values of Outcome.
const (
	Rejected Outcome = iota
	Created
	Updated
	Unchanged
	Deleted
	// Replayed means that an earlier request had the same idempotency key and content.
	Replayed
)

// Result holds the outcome of a Change, and either the product after that change or the reason for its rejection.
type Result struct {
	Outcome Outcome
	Product Product
	Err     error
}

// checkPreconditions returns the reason to reject the change, or nil. The target is nil if no product matches.
func (c *Change) checkPreconditions(target *entry) error {
	switch {
	case target == nil && (c.Op == Patch || c.Op == Delete):
		return ErrNotFound
	case c.IfVersion != nil && (target == nil || !MatchesVersion(c.IfVersion, target.current.Version)):
		return ErrVersionConflict
	case target != nil && MatchesVersion(c.UnlessVersion, target.current.Version):
		return ErrExists
	}
	return nil
}

// reviseProduct returns p with the content that the change gives it. It does not set the version or timestamps.
// The receiver is a copy, so that AdjustInput does not affect a retry of the transaction.
func (c Change) reviseProduct(p Product, adapter Adapter, now database.Time) (Product, error) {
	var err error
	if c.AdjustInput != nil {
		c.Input, err = c.AdjustInput(p, c.Input)
		if err != nil {
			return p, err
		}
	}
	p.Deleted = c.Op == Delete
	if p.Deleted {
		return p, nil
	}
	if err := c.reviseFields(&p, now); err != nil {
		return p, err
	}
	if c.Target.ExternalID != "" && (c.Op == Replace || c.Op == Upsert) {
		p.ExternalID = c.Target.ExternalID
	}
	if p.Name == "" {
		return p, newFieldErrors("name", validation.CodeRequired)
	}
	p.Images, err = c.reviseImages(p.Images, adapter)
	return p, err
}

// reviseFields applies the fields of c.Input that fieldTable defines to p.
func (c *Change) reviseFields(p *Product, now database.Time) error {
	stored := *p
	// A sale can expire shortly before the job ends it. The change must not depend on which comes first.
	p.endExpiredSale(now)
	if p.Version == 0 || c.Op == Replace {
		p.resetOptionalFields()
	}
	categories, err := reviseCategories(&c.Input, &stored, p.Categories)
	if err != nil {
		return err
	}
	for _, field := range fieldTable {
		field.copyIfGiven(&c.Input, p)
	}
	if stored.Version != 0 && p.CreatedAt != stored.CreatedAt {
		p.firstCreatedAt = stored.GetFirstCreatedAt()
	}
	p.Categories = categories
	p.Category = getFirstCategory(categories)
	return p.reviseSale(&c.Input, now)
}

// resetOptionalFields sets the defaults of a new product.
func (p *Product) resetOptionalFields() {
	for _, field := range fieldTable {
		if !field.isKeptOnReplace {
			field.clearValue(p)
		}
	}
	p.Status = Published
	p.Attributes = json.RawMessage("{}")
}

// buildJobRequest returns the request to post-process p, which is the product after the change.
func (c *Change) buildJobRequest(p *Product, now database.Time) jobs.Request {
	request := jobs.Request{
		Kind:       PostprocessKind,
		Key:        p.ID,
		Source:     jobs.SourceSave,
		RequestID:  c.RequestID,
		ExternalID: p.ExternalID,
	}
	if c.RequestedAt != 0 {
		request.Delay = min(c.RequestedAt.Sub(now), 0)
	}
	if !c.Bulk {
		return request
	}
	request.Source = jobs.SourceImport
	request.Priority = jobs.PriorityLow
	return request
}

package product

import (
	"context"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// workingSet holds the products that a batch of changes refers to. The changes are applied to it in memory, so
// that the number of SQL statements does not grow with the size of the batch.
type workingSet struct {
	adapter Adapter
	now     database.Time
	// sourceFields is nil without a source view.
	sourceFields *[]string

	entries      []*entry
	byID         map[int64]*entry
	byExternalID map[string]*entry
	bySKU        map[string][]*entry

	idempotencyRecords map[string]IdempotencyRecord
	// releasedVersions has the last version of each released external id of the batch; see releasedIDsTable.
	releasedVersions map[string]int64
	// newlyReleasedIDs has the keys of releasedVersions that this batch has set, each with its last product.
	newlyReleasedIDs map[string]*Product
	// restorableProducts has the last state of each deleted product that the source view can restore, by external id.
	restorableProducts map[string]Product

	acceptedChanges []acceptedChange
	needsRecount    bool
}

// entry is one product of a workingSet.
type entry struct {
	// stored is the state in the database, or nil for a new or restored product.
	stored *Product
	// current is the state after the changes that have been applied so far.
	current Product
	// isRestorable is true if the source view has deleted the product; see RestorePeriod.
	isRestorable bool
}

// lookupKeys lists the values by which a batch of changes refers to stored rows.
type lookupKeys struct {
	ids             []int64
	externalIDs     []string
	skus            []string
	idempotencyKeys []string
}

func collectLookupKeys(changes []*validatedChange) lookupKeys {
	var keys lookupKeys
	for _, change := range changes {
		if change.validationErr != nil {
			continue
		}
		keys.ids = appendNonZero(keys.ids, change.Target.ID)
		keys.externalIDs = appendNonZero(keys.externalIDs, change.Target.ExternalID)
		keys.externalIDs = appendNonZero(keys.externalIDs, change.Input.ExternalID.Value)
		keys.skus = appendNonZero(keys.skus, change.Target.SKU)
		keys.idempotencyKeys = appendNonZero(keys.idempotencyKeys, change.IdempotencyKey)
	}
	return keys
}

func appendNonZero[T comparable](values []T, value T) []T {
	var zero T
	if value == zero {
		return values
	}
	return append(values, value)
}

// loadWorkingSet reads every product that changes may modify or conflict with. The lockClause is noLock or
// the result of Tx.ForUpdate.
func (c *Catalog) loadWorkingSet(
	ctx context.Context, reader database.Reader, lockClause string, changes []*validatedChange,
) (*workingSet, error) {
	set := &workingSet{
		adapter:          c.adapter,
		now:              c.db.Now(),
		byID:             map[int64]*entry{},
		byExternalID:     map[string]*entry{},
		bySKU:            map[string][]*entry{},
		newlyReleasedIDs: map[string]*Product{},
		sourceFields:     c.sourceFields.Load(),
	}
	keys := collectLookupKeys(changes)

	// External ids and SKUs are resolved first, because locking rows by primary key takes no gap locks.
	idsOfExternalIDs, releasedVersions, err := c.readExternalIDs(ctx, reader, keys.externalIDs)
	if err != nil {
		return nil, err
	}
	set.releasedVersions = releasedVersions
	idsOfSKUs, err := c.readIDsBySKU(ctx, reader, keys.skus)
	if err != nil {
		return nil, err
	}
	ids := slices.Concat(keys.ids, idsOfExternalIDs, idsOfSKUs)
	products, err := c.readProductsWithImages(ctx, reader, ids, lockClause)
	if err != nil {
		return nil, err
	}
	set.addStoredProducts(products)

	// Idempotency keys are read after products. In the other order, a request that commits between the two reads
	// would make its own repeat fail with a conflict instead of being replayed.
	set.idempotencyRecords, err = ReadIdempotencyRecords(ctx, reader, keys.idempotencyKeys)
	if err != nil {
		return nil, err
	}
	products, err = c.readProductsWithImages(ctx, reader, set.listUnloadedReplayIDs(), lockClause)
	if err != nil {
		return nil, err
	}
	set.addStoredProducts(products)
	return set, set.loadRestorableProducts(ctx, reader, changes)
}

func (set *workingSet) addStoredProducts(products []Product) {
	for i := range products {
		added := &entry{stored: &products[i]}
		set.entries = append(set.entries, added)
		set.byID[products[i].ID] = added
		set.updateEntry(added, products[i])
	}
}

// updateEntry sets target.current to next, and updates byExternalID and bySKU.
func (set *workingSet) updateEntry(target *entry, next Product) {
	delete(set.byExternalID, target.current.ExternalID)
	if sku := target.current.SKU; sku != "" {
		set.bySKU[sku] = slices.DeleteFunc(set.bySKU[sku], func(other *entry) bool { return other == target })
	}
	target.current = next
	if next.Deleted {
		return
	}
	if next.ExternalID != "" {
		set.byExternalID[next.ExternalID] = target
	}
	if next.SKU != "" {
		set.bySKU[next.SKU] = append(set.bySKU[next.SKU], target)
	}
}

// findEntry returns the entry that target identifies, or nil if there is none.
func (set *workingSet) findEntry(target Target) (*entry, error) {
	if target.ID != 0 {
		match := set.byID[target.ID]
		if match == nil || match.current.Deleted {
			return nil, nil
		}
		return match, nil
	}
	match := set.byExternalID[target.ExternalID]
	if match != nil {
		return match, nil
	}
	for _, candidate := range set.bySKU[target.SKU] {
		if target.ExternalID != "" && candidate.current.ExternalID != "" {
			continue
		}
		if match != nil {
			return nil, newFieldErrors("sku", validation.CodeSKUNotUnique)
		}
		match = candidate
	}
	return match, nil
}

package subscriptionio

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"aftersave/internal/validation"
	"aftersave/product"
)

const maxCachedReferences = 50_000

// productLookup is the part of product.Catalog that resolves references.
type productLookup interface {
	FindKeysByID(ctx context.Context, id int64) ([]product.LookupKeys, error)
	FindKeysByExternalID(ctx context.Context, externalID string) ([]product.LookupKeys, error)
	FindKeysBySKU(ctx context.Context, sku string) ([]product.LookupKeys, error)
	ReadLookupKeyPages(ctx context.Context) iter.Seq2[[]product.LookupKeys, error]
}

// reference holds the cells of a row that identify a product.
type reference struct {
	id string
	// isPlatformID means that id comes from another platform, so it is compared with external ids.
	isPlatformID          bool
	externalID, sku, name string
}

func (ref reference) isEmpty() bool { return ref == reference{} }

// filterMatchingIDs returns the ids of the products whose SKU and name equal those that ref has.
func (ref reference) filterMatchingIDs(products []product.LookupKeys) []int64 {
	var ids []int64
	for _, p := range products {
		skuMatches := ref.sku == "" || ref.sku == p.SKU
		nameMatches := ref.name == "" || norm.NFC.String(ref.name) == norm.NFC.String(p.Name)
		if skuMatches && nameMatches {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// productFinder resolves references for one import. Ids differ between installations, so an id is used
// only if the row's SKU and name match that product.
type productFinder struct {
	store       productLookup
	candidates  map[reference][]int64
	unambiguous map[reference]bool
	// byName and skuHashes are loaded on first use, because the name column has no database index.
	byName    map[uint64][]int64
	skuHashes map[uint64]bool
	seed      maphash.Seed
}

func newProductFinder(store productLookup) *productFinder {
	return &productFinder{
		store:       store,
		candidates:  map[reference][]int64{},
		unambiguous: map[reference]bool{},
		seed:        maphash.MakeSeed(),
	}
}

// resolveReference returns the id of the product that ref identifies, or nil if ref is empty.
// It returns a validation error unless exactly one product matches.
func (f *productFinder) resolveReference(ctx context.Context, ref reference) (*int64, error) {
	if ref.isEmpty() {
		return nil, nil
	}
	ids, cached := f.candidates[ref]
	if !cached {
		var err error
		ids, err = f.findCandidates(ctx, ref)
		if err != nil {
			return nil, err
		}
		cacheResult(f.candidates, ref, ids)
	}
	if len(ids) == 1 {
		return &ids[0], nil
	}
	fieldName := ref.getErrorField().String()
	if len(ids) == 0 {
		return nil, product.ErrNotFound.WithField(fieldName)
	}
	args := validation.Args{"Count": len(ids)}
	return nil, validation.NewFieldError(fieldName, validation.CodeSubscriptionProductAmbiguous, args)
}

// getErrorField returns the field under which a failure to resolve ref is reported.
func (ref reference) getErrorField() importField {
	switch {
	case ref.externalID != "":
		return fieldExternalID
	case ref.sku != "":
		return fieldSKU
	case ref.name != "":
		return fieldProductName
	}
	return fieldProductID
}

func (f *productFinder) findCandidates(ctx context.Context, ref reference) ([]int64, error) {
	if ref.externalID != "" {
		products, err := f.store.FindKeysByExternalID(ctx, ref.externalID)
		if err != nil || len(products) > 0 || ref.sku == "" {
			return collectIDs(products), err
		}
		// A Shopify handle or variant id is not the external id of a variant, but its SKU identifies it.
		return f.findBySKU(ctx, ref)
	}
	ids, err := f.findByID(ctx, ref, ref.isPlatformID)
	switch {
	case err != nil || len(ids) > 0:
		return ids, err
	case ref.sku != "":
		return f.findBySKU(ctx, ref)
	case ref.name != "":
		err = f.loadIndexes(ctx)
		return f.byName[f.hashText(ref.name)], err
	}
	return nil, nil
}

// findByID returns the product that matches ref and whose id, or external id if asExternalID is true, is ref.id.
func (f *productFinder) findByID(ctx context.Context, ref reference, asExternalID bool) ([]int64, error) {
	if asExternalID {
		products, err := f.store.FindKeysByExternalID(ctx, ref.id)
		return ref.filterMatchingIDs(products), err
	}
	id, err := strconv.ParseInt(ref.id, 10, 64)
	if err != nil {
		return nil, nil //nolint:nilerr // A non-numeric id matches no product.
	}
	products, err := f.store.FindKeysByID(ctx, id)
	return ref.filterMatchingIDs(products), err
}

func (f *productFinder) findBySKU(ctx context.Context, ref reference) ([]int64, error) {
	products, err := f.store.FindKeysBySKU(ctx, ref.sku)
	if len(products) > 1 {
		return ref.filterMatchingIDs(products), err
	}
	return collectIDs(products), err
}

// isAmbiguous reports whether ref.id, read as the other kind of id, names another product than its header implies,
// and the row has no SKU or name that decides between the two.
func (f *productFinder) isAmbiguous(ctx context.Context, ref reference) (bool, error) {
	if f.unambiguous[ref] {
		return false, nil
	}
	alternative, err := f.findByID(ctx, ref, !ref.isPlatformID)
	if err != nil {
		return false, err
	}
	if len(alternative) > 0 {
		implied, err := f.findByID(ctx, ref, ref.isPlatformID)
		if err != nil {
			return false, err
		}
		hasOtherKey := ref.sku != "" || ref.name != ""
		if !slices.Equal(implied, alternative) && (len(implied) > 0 || !hasOtherKey) {
			return true, nil
		}
	}
	cacheResult(f.unambiguous, ref, true)
	return false, nil
}

// containsProductKey reports whether text, or one of its comma-separated parts, is the name or SKU of a product.
func (f *productFinder) containsProductKey(ctx context.Context, text string) (bool, error) {
	if err := f.loadIndexes(ctx); err != nil {
		return false, err
	}
	return slices.ContainsFunc(append(strings.Split(text, ","), text), func(part string) bool {
		hash := f.hashText(strings.Trim(part, ` "`))
		return len(f.byName[hash]) > 0 || f.skuHashes[hash]
	}), nil
}

func (f *productFinder) loadIndexes(ctx context.Context) error {
	if f.byName != nil {
		return nil
	}
	f.byName = map[uint64][]int64{}
	f.skuHashes = map[uint64]bool{}
	for products, err := range f.store.ReadLookupKeyPages(ctx) {
		if err != nil {
			return err
		}
		for _, p := range products {
			nameHash := f.hashText(p.Name)
			f.byName[nameHash] = append(f.byName[nameHash], p.ID)
			if p.SKU != "" {
				f.skuHashes[f.hashText(p.SKU)] = true
			}
		}
	}
	return nil
}

func (f *productFinder) hashText(text string) uint64 {
	return maphash.String(f.seed, norm.NFC.String(text))
}

func collectIDs(products []product.LookupKeys) []int64 {
	return reference{}.filterMatchingIDs(products)
}

func cacheResult[Result any](cache map[reference]Result, ref reference, result Result) {
	if len(cache) == maxCachedReferences {
		clear(cache)
	}
	cache[ref] = result
}

package catalogio

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

// chunkMatches maps the index of a row in its chunk to a product id or ambiguousMatch.
// A row that creates a product has no entry.
type chunkMatches map[int]int64

const ambiguousMatch = -1

// loadMatches returns the matches of the next chunk. All chunks are matched at once and the result is stored,
// because rows that share a name can be in any chunk, and saving one of them changes what the others would match.
func (im *Importer) loadMatches(
	ctx context.Context, record *importRecord, targets []rowTarget,
) (chunkMatches, error) {
	needsMatch := func(target rowTarget) bool {
		return target.productID == 0 && !target.row.isRejected() && target.row.lacksKey(record.Format)
	}
	// Matching must run before the first chunk is saved and deleted, because its rows also claim products.
	isFirstUnkeyedChunk := record.nextChunk == 0 && record.hasUnkeyedRows
	if !isFirstUnkeyedChunk && record.Format != shopifyFormat && !slices.ContainsFunc(targets, needsMatch) {
		return nil, nil
	}
	matches, isStored, err := im.readMatches(ctx, record)
	if err != nil || isStored {
		return matches, err
	}
	if err := im.matchUnkeyedRows(ctx, record); err != nil {
		return nil, err
	}
	matches, isStored, err = im.readMatches(ctx, record)
	if err == nil && !isStored {
		return nil, errStaleAttempt
	}
	return matches, err
}

// unkeyedMatcher matches the rows of one import that have no key with the products that have none.
type unkeyedMatcher struct {
	importer *Importer
	record   *importRecord
	// trimsZeros makes the SKUs 007 and 7 equal, for an export that has no baselines.
	trimsZeros bool

	rows     []unkeyedRow     // These are sorted by key, then by position in the file.
	products []unkeyedProduct // These are sorted by key, then by id.
	// claimedIDs holds the products that a row's baseline identifies, or that were imported from another row.
	claimedIDs map[int64]bool
	matches    []chunkMatches
}

type unkeyedRow struct {
	key          int64
	chunk, index int32
	isRejected   bool
}

type unkeyedProduct struct{ key, id int64 }

func (im *Importer) matchUnkeyedRows(ctx context.Context, record *importRecord) error {
	m := &unkeyedMatcher{
		importer: im, record: record, trimsZeros: record.lacksBaselines(),
		claimedIDs: map[int64]bool{}, matches: make([]chunkMatches, record.chunkCount),
	}
	if err := m.collectRows(ctx); err != nil {
		return err
	}
	if err := m.collectProducts(ctx); err != nil {
		return err
	}
	if record.Format == shopifyFormat {
		if err := m.matchRenamedRows(ctx); err != nil {
			return err
		}
	}
	sharedNames, err := im.readSharedNames(ctx)
	if err != nil {
		return err
	}
	groups := m.matchUniqueKeys(sharedNames)
	if err := m.loadRowFingerprints(ctx, groups); err != nil {
		return err
	}
	if err := m.loadProductFingerprints(ctx, groups); err != nil {
		return err
	}
	var newSharedNames []sharedName
	for _, group := range groups {
		group.matchRows()
		for i := range group.rows {
			m.setMatch(group.rows[i].unkeyedRow, group.rows[i].productID)
		}
		// A confirmed import does not match the rows that its dry run matched, so the dry run records those groups.
		shared, isShared := group.buildSharedName()
		if isShared && (!record.DryRun || len(group.products) > 0) {
			newSharedNames = append(newSharedNames, shared)
		}
	}
	return im.writeMatches(ctx, record, m.matches, newSharedNames)
}

// computeKey hashes sku, or name if sku is empty. The result is stored with shared names, so it must not change.
func (m *unkeyedMatcher) computeKey(sku, name string) int64 {
	if sku == "" {
		return int64(xxh3.HashString("name " + norm.NFC.String(name)))
	}
	if m.trimsZeros && strings.Trim(sku, "0123456789") == "" {
		sku = strings.TrimLeft(sku, "0")
	}
	return int64(xxh3.HashString("sku " + sku))
}

func (m *unkeyedMatcher) collectRows(ctx context.Context) error {
	foreignCatalogs := map[int64]bool{}
	for chunk := m.record.nextChunk; chunk < m.record.chunkCount; chunk++ {
		rows, err := m.importer.readChunk(ctx, m.record.ID, chunk)
		if err != nil {
			return err
		}
		targets, err := m.importer.findTargets(ctx, rows)
		if err != nil {
			return err
		}
		for i := range targets {
			r := &rows[i]
			target := &targets[i]
			if target.productID != 0 {
				m.claimedIDs[target.productID] = true
				continue
			}
			if target.origin != nil {
				foreignCatalogs[int64(target.origin.catalogID)] = true
			}
			if r.lacksKey(m.record.Format) && r.cells[sku]+r.cells[name] != "" {
				m.rows = append(m.rows, unkeyedRow{
					key:        m.computeKey(r.cells[sku], r.cells[name]),
					chunk:      int32(chunk),
					index:      int32(i),
					isRejected: r.isRejected(),
				})
			}
		}
	}
	slices.SortFunc(m.rows, func(a, b unkeyedRow) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.index, b.index))
	})
	for catalogID := range foreignCatalogs {
		ids, err := m.importer.listImportedProducts(ctx, catalogID)
		if err != nil {
			return err
		}
		for _, id := range ids {
			m.claimedIDs[id] = true
		}
	}
	return nil
}

// collectProducts scans the catalogue, because names have no index.
func (m *unkeyedMatcher) collectProducts(ctx context.Context) error {
	if len(m.rows) == 0 {
		return nil
	}
	isExport := m.record.Format == exportFormat
	err := m.importer.catalog.ScanWithoutExternalID(ctx, isExport, func(id int64, sku, name string) {
		if !m.claimedIDs[id] {
			m.products = append(m.products, unkeyedProduct{key: m.computeKey(sku, name), id: id})
		}
	})
	slices.SortFunc(m.products, func(a, b unkeyedProduct) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.id, b.id))
	})
	return err
}

// matchUniqueKeys matches each row whose key is unique, and returns the groups whose cells must be compared.
func (m *unkeyedMatcher) matchUniqueKeys(sharedNames map[int64]sharedName) []*nameGroup {
	var groups []*nameGroup
	remainingRows := m.rows
	remainingProducts := m.products
	for len(remainingRows) > 0 {
		key := remainingRows[0].key
		rows := cutPrefixFunc(&remainingRows, func(r unkeyedRow) bool { return r.key == key })
		cutPrefixFunc(&remainingProducts, func(p unkeyedProduct) bool { return p.key < key })
		products := cutPrefixFunc(&remainingProducts, func(p unkeyedProduct) bool { return p.key == key })
		hasRejectedRow := slices.ContainsFunc(rows, func(r unkeyedRow) bool { return r.isRejected })
		switch {
		case len(products) == 0 && (len(rows) == 1 || !hasRejectedRow):
		case len(products) == 1 && len(rows) == 1 && sharedNames[key].RowCount == 0:
			m.setMatch(rows[0], products[0].id)
		default:
			groups = append(groups, newNameGroup(rows, products, sharedNames[key]))
		}
	}
	return groups
}

// cutPrefixFunc removes and returns the leading items that satisfy predicate.
func cutPrefixFunc[T any](items *[]T, predicate func(T) bool) []T {
	count := 0
	for count < len(*items) && predicate((*items)[count]) {
		count++
	}
	prefix := (*items)[:count]
	*items = (*items)[count:]
	return prefix
}

func (m *unkeyedMatcher) setMatch(r unkeyedRow, productID int64) {
	if productID == 0 {
		return
	}
	if m.matches[r.chunk] == nil {
		m.matches[r.chunk] = chunkMatches{}
	}
	m.matches[r.chunk][int(r.index)] = productID
}

func (m *unkeyedMatcher) loadRowFingerprints(ctx context.Context, groups []*nameGroup) error {
	byChunk := map[int32][]*groupRow{}
	for _, group := range groups {
		for i := range group.rows {
			member := &group.rows[i]
			byChunk[member.chunk] = append(byChunk[member.chunk], member)
		}
	}
	for chunk, members := range byChunk {
		rows, err := m.importer.readChunk(ctx, m.record.ID, int(chunk))
		if err != nil {
			return err
		}
		for _, member := range members {
			member.fingerprint = computeRowFingerprint(&rows[member.index])
		}
	}
	return nil
}

// loadProductFingerprints leaves an empty fingerprint on a product that was deleted since the scan.
func (m *unkeyedMatcher) loadProductFingerprints(ctx context.Context, groups []*nameGroup) error {
	var ids []int64
	byID := map[int64]*groupProduct{}
	for _, group := range groups {
		for i := range group.products {
			member := &group.products[i]
			ids = append(ids, member.id)
			byID[member.id] = member
		}
	}
	for p, err := range m.importer.catalog.StreamProducts(ctx, ids) {
		if err != nil {
			return err
		}
		byID[p.ID].fingerprint = computeProductFingerprint(&p)
	}
	return nil
}

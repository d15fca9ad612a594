package catalogio

import (
	"slices"
	"strings"

	"aftersave/internal/images/storage"
	"aftersave/product"
)

// fingerprint holds the digests by which rows and products with the same name are compared.
type fingerprint struct {
	// digests is 0 for images, and for a field that the row does not give.
	digests cellDigests
	given   fieldSet
	// links has a digest of each link of a row, or of each link by which a product's images are known.
	links []uint32
}

func computeRowFingerprint(r *row) fingerprint {
	result := fingerprint{given: r.given & textFields}
	result.digests = r.digestCells().selectFields(result.given)
	for link := range strings.Lines(r.cells[images]) {
		result.links = append(result.links, digestCell(images, link))
	}
	return result
}

func computeProductFingerprint(p *product.Product) fingerprint {
	var result fingerprint
	for f := range textFields.iterateFields() {
		result.digests[f] = digestCell(f, formatCell(p, f))
	}
	for _, image := range p.GetListedImages() {
		result.links = append(result.links, digestText(storage.BuildOriginalPath(image.ID)))
		if image.SourceURL != "" || image.SourcePath != "" {
			result.links = append(result.links, digestCell(images, buildImageReference(image)))
		}
	}
	return result
}

// scoreSimilarity scores the equal fields. Price, stock and status change often, so they have a lower weight.
func (row *fingerprint) scoreSimilarity(other *fingerprint) int {
	const descriptiveWeight = 4
	score := 0
	for f := range textFields.iterateFields() {
		switch {
		case !row.given.has(f) || row.digests[f] != other.digests[f]:
		case f == price || f == stock || f == status:
			score++
		default:
			score += descriptiveWeight
		}
	}
	if slices.ContainsFunc(row.links, func(link uint32) bool { return slices.Contains(other.links, link) }) {
		score += descriptiveWeight
	}
	return score
}

// nameGroup holds the rows and the products that have one name or SKU and no other key.
// It pairs them by their cells and never by their order, which sorting the file changes.
type nameGroup struct {
	rows     []groupRow
	products []groupProduct
	// earlier describes the last import that had rows of this name rejected. It is zero if there was none.
	earlier sharedName
}

type groupRow struct {
	unkeyedRow
	fingerprint
	productID int64 // The value 0 creates a product.
}

type groupProduct struct {
	fingerprint
	id       int64
	isPaired bool
}

func newNameGroup(rows []unkeyedRow, products []unkeyedProduct, earlier sharedName) *nameGroup {
	group := &nameGroup{earlier: earlier}
	for _, r := range rows {
		group.rows = append(group.rows, groupRow{unkeyedRow: r})
	}
	for _, p := range products {
		group.products = append(group.products, groupProduct{id: p.id})
	}
	return group
}

func (r *groupRow) pairWithProduct(p *groupProduct) {
	r.productID = p.id
	p.isPaired = true
}

// matchRows sets the productID of each row. Rejected rows are included, so no other row matches their products.
func (g *nameGroup) matchRows() {
	g.pairByImage()
	g.pairIdenticalRows()
	// If the file has only some of the name's rows, a row that differs from every product may refer to any of them.
	if len(g.rows) >= max(len(g.products), g.earlier.RowCount) {
		for g.pairMostSimilarRows() {
		}
	}
	rows, products := g.listUnpairedMembers()
	if len(products) == 0 {
		return
	}
	for _, r := range rows {
		if !g.correctsRejectedRow(r, products) {
			r.productID = ambiguousMatch
		}
	}
}

func (g *nameGroup) listUnpairedMembers() (rows []*groupRow, products []*groupProduct) {
	for i := range g.rows {
		if g.rows[i].productID == 0 {
			rows = append(rows, &g.rows[i])
		}
	}
	for i := range g.products {
		if !g.products[i].isPaired {
			products = append(products, &g.products[i])
		}
	}
	return rows, products
}

// pairByImage pairs a row and a product that are the only ones to have some link.
func (g *nameGroup) pairByImage() {
	rowCounts := map[uint32]int{}
	for i := range g.rows {
		for _, link := range g.rows[i].links {
			rowCounts[link]++
		}
	}
	owners := map[uint32][]*groupProduct{}
	for i := range g.products {
		for _, link := range g.products[i].links {
			owners[link] = append(owners[link], &g.products[i])
		}
	}
	for i := range g.rows {
		for _, link := range g.rows[i].links {
			if rowCounts[link] == 1 && len(owners[link]) == 1 && !owners[link][0].isPaired {
				g.rows[i].pairWithProduct(owners[link][0])
				break
			}
		}
	}
}

// pairIdenticalRows pairs each row with a product that it would not change.
func (g *nameGroup) pairIdenticalRows() {
	rows, products := g.listUnpairedMembers()
	indexes := map[fieldSet]map[cellDigests][]*groupProduct{}
	for _, r := range rows {
		index := indexes[r.given]
		if index == nil {
			index = map[cellDigests][]*groupProduct{}
			for _, p := range products {
				key := p.digests.selectFields(r.given)
				index[key] = append(index[key], p)
			}
			indexes[r.given] = index
		}
		candidates := index[r.digests]
		cutPrefixFunc(&candidates, func(p *groupProduct) bool { return p.isPaired })
		index[r.digests] = candidates
		for _, p := range candidates {
			lacksLink := func(link uint32) bool { return !slices.Contains(p.links, link) }
			if !p.isPaired && !slices.ContainsFunc(r.links, lacksLink) {
				r.pairWithProduct(p)
				break
			}
		}
	}
}

// pairMostSimilarRows pairs each row and product that are more similar to each other than to any other,
// and reports whether there were any.
func (g *nameGroup) pairMostSimilarRows() bool {
	const maxComparisons = 40_000
	rows, products := g.listUnpairedMembers()
	if len(rows)*len(products) > maxComparisons {
		return false
	}
	hasPaired := false
	for _, r := range rows {
		best := findUniqueMax(products, func(p *groupProduct) int { return r.scoreSimilarity(&p.fingerprint) })
		if best == nil {
			continue
		}
		if findUniqueMax(rows, func(other *groupRow) int { return other.scoreSimilarity(&best.fingerprint) }) == r {
			r.pairWithProduct(best)
			hasPaired = true
		}
	}
	return hasPaired
}

// findUniqueMax returns the item with the highest score, or nil if several have it.
func findUniqueMax[T any](items []*T, computeScore func(*T) int) *T {
	var best *T
	bestScore := -1
	for _, item := range items {
		score := computeScore(item)
		if score > bestScore {
			best = item
			bestScore = score
		} else if score == bestScore {
			best = nil
		}
	}
	return best
}

// correctsRejectedRow reports whether r is more similar to a row that the earlier import rejected
// than to any of products.
func (g *nameGroup) correctsRejectedRow(r *groupRow, products []*groupProduct) bool {
	if len(g.products) >= g.earlier.RowCount {
		return false
	}
	return slices.ContainsFunc(g.earlier.RejectedRows, func(rejected cellDigests) bool {
		score := r.scoreSimilarity(&fingerprint{digests: rejected})
		return !slices.ContainsFunc(products, func(p *groupProduct) bool {
			return r.scoreSimilarity(&p.fingerprint) >= score
		})
	})
}

// buildSharedName returns the record that later imports need, and true, if the group has several rows
// and at least one of them is rejected and has no product.
func (g *nameGroup) buildSharedName() (sharedName, bool) {
	const maxRejectedRows = 20
	shared := sharedName{Key: g.rows[0].key, RowCount: len(g.rows)}
	for i := range g.rows {
		r := &g.rows[i]
		if r.isRejected && r.productID == 0 && len(shared.RejectedRows) < maxRejectedRows {
			shared.RejectedRows = append(shared.RejectedRows, r.digests)
		}
	}
	return shared, len(g.rows) > 1 && len(shared.RejectedRows) > 0
}

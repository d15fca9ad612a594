package catalogio

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"aftersave/product"
)

// cellDigests has one digest for each product field.
type cellDigests [productFieldCount]uint32

// formatCell returns field f of p as the cell of a normalized row. f must not be images.
func formatCell(p *product.Product, f field) string {
	switch f {
	case tags:
		return joinList(p.Tags)
	case otherCategories:
		return strings.Join(p.GetOtherCategories(), "\n")
	case imageAlts:
		var alts []string
		for _, image := range p.GetListedImages() {
			alts = append(alts, image.Alt)
		}
		return joinAlts(alts)
	}
	return formatProductField(f, p)
}

// formatProductField returns the text that package product gives the field that has the name of f.
func formatProductField(f field, p *product.Product) string {
	spec, _ := product.FindField(f.String())
	return spec.FormatText(p)
}

// digestCell returns the same digest for all representations of one value of field f.
// Exported files hold these digests, so the result for a cell must never change.
func digestCell(f field, cell string) uint32 {
	cell = strings.TrimSpace(norm.NFC.String(cell))
	if strings.Contains(cell, "\r") {
		cell = strings.ReplaceAll(strings.ReplaceAll(cell, "\r\n", "\n"), "\r", "\n")
	}
	switch f {
	case price, compareAtPrice, stock:
		if strings.Contains(cell, ".") {
			cell = strings.TrimSuffix(strings.TrimRight(cell, "0"), ".")
		}
	case category:
		cell = product.NormalizeCategoryPath(cell)
	case tags:
		cell = strings.Join(splitList(cell), "\x00")
	case attributes, options, translations, imageAlts:
		var compact bytes.Buffer
		if cell != "" && cell != "{}" && json.Compact(&compact, []byte(cell)) == nil {
			cell = compact.String()
		}
	case images:
		links := strings.Split(cell, "\n")
		for i, link := range links {
			links[i] = trimSignature(strings.TrimSpace(link))
		}
		cell = strings.Join(links, "\n")
	}
	return digestText(cell)
}

func digestText(text string) uint32 { return uint32(xxh3.HashString(text)) }

// digestCells returns the digests of the row's product fields, and 0 for those that are not given.
func (r *row) digestCells() cellDigests {
	var digests cellDigests
	for f := range productFieldCount {
		if r.given.has(f) {
			digests[f] = digestCell(f, r.cells[f])
		}
	}
	return digests
}

// selectFields returns the digests with 0 for each field that is not in fields.
func (d cellDigests) selectFields(fields fieldSet) cellDigests {
	for f := range productFieldCount {
		if !fields.has(f) {
			d[f] = 0
		}
	}
	return d
}

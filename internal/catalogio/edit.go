package catalogio

import (
	"maps"
	"slices"
	"strings"

	"aftersave/internal/validation"
	"aftersave/product"
)

var errCreatedAfterPreview = validation.New(validation.CodeRowCreatedAfterPreview, nil)

// rowEdit applies one row to its product. It decides which cells apply while the product is locked,
// so no save can commit between the comparison and the commit.
type rowEdit struct {
	row     *row
	catalog *product.Catalog
	// baseline, unless nil, is the product's state at the export or, for a confirmed row, at the preview.
	baseline *baseline
	// origin is the row's baseline if another installation exported it and the import must record that.
	origin *baseline
	// localID, unless zero, is the identity that the product must have.
	localID productIdentity
	// checksReformatting is set for an export without baselines, whose SKUs a spreadsheet may have reformatted.
	checksReformatting bool

	// comparison is replaced in each attempt of the transaction. It is valid only if the row was not rejected.
	comparison comparison
}

// comparison is the result of comparing a row with its stored product.
type comparison struct {
	before    product.Product
	imageURLs []string
	conflicts fieldSet
	// keepsSoldOut is set if the row's empty stock cell was not applied, because it would put the product on sale.
	keepsSoldOut bool
}

// defersImages reports whether the row's links can be validated only against its product: a link to an image
// that the product already has is not fetched, so its host may be private.
func (e *rowEdit) defersImages() bool {
	return e.row.given.has(images) && (e.baseline != nil || e.row.hasExportedLinks())
}

func (e *rowEdit) buildInput() product.Input {
	input := e.row.buildInput()
	if e.defersImages() {
		input.ImageURLs = product.Field[[]string]{}
	}
	return input
}

// adjustInput implements product.Change.AdjustInput. It removes from input the cells that must not overwrite current.
func (e *rowEdit) adjustInput(current product.Product, input product.Input) (product.Input, error) {
	r := e.row
	if e.localID.productID != 0 && current.GetFirstCreatedAt() != e.localID.createdAt {
		return input, product.ErrNotFound
	}
	result := comparison{before: current}
	if r.isPreviewedAsNew() && current.Version != 0 {
		e.comparison = result
		if !r.equalsProduct(&current) {
			return input, errCreatedAfterPreview
		}
		return product.Input{}, nil
	}
	// A row that marks the product as available without a quantity clears a sold-out stock, and keeps any other.
	if r.given.has(available) && !current.IsInStock() {
		input.Stock = product.NewField[*int64](nil)
	}
	if e.checksReformatting && r.cells[sku] != current.SKU && isReformattedNumber(r.cells[sku], current.SKU) {
		input.SKU.Given = false
	}
	var skipped fieldSet
	if e.baseline != nil {
		skipped, result.conflicts = e.compareCells(&current)
		input = omitFields(input, skipped)
	}
	if e.defersImages() {
		imageURLs, err := e.resolveImages(current.GetListedImages(), skipped.has(images))
		if err != nil {
			return input, err
		}
		if imageURLs.Given {
			setImageLinks(&input, imageURLs.Value)
		}
		rekeyAlts(&input, current.GetListedImages())
	}
	if input.Stock.Given && e.hasUnexplainedEmptyStock() && !current.IsInStock() && !input.Backorder.Value {
		input.Stock.Given = false
		result.keepsSoldOut = true
	}
	prependFirstCategory(&input, &current)
	result.imageURLs = input.ImageURLs.Value
	e.comparison = result
	return input, nil
}

// hasUnexplainedEmptyStock reports whether the row's stock cell is empty, and may be so only by mistake.
func (e *rowEdit) hasUnexplainedEmptyStock() bool {
	r := e.row
	isDeliberate := r.typed.has(stock) || r.given.hasAny(1<<available|1<<previewBaseline) || e.origin != nil
	return r.given.has(stock) && r.cells[stock] == "" && !isDeliberate
}

// prependFirstCategory completes the Categories of row.buildInput.
func prependFirstCategory(input *product.Input, current *product.Product) {
	if !input.Categories.Given {
		return
	}
	first := current.Category
	if input.Category.Given {
		first = input.Category.Value
	}
	input.Category.Given = false
	if first != "" {
		isFirst := func(path string) bool { return path == first }
		others := slices.DeleteFunc(slices.Clone(input.Categories.Value), isFirst)
		input.Categories.Value = slices.Insert(others[:min(len(others), product.MaxCategories-1)], 0, first)
	}
}

// rekeyAlts replaces each link of input.AltsByURL to one of listed by the URL with which input refers to that image.
// An input that would leave the images alone lists them as they are.
func rekeyAlts(input *product.Input, listed []product.Image) {
	if len(input.AltsByURL) == 0 {
		return
	}
	altsByURL := maps.Clone(input.AltsByURL)
	references := make([]string, len(listed))
	for i, image := range listed {
		references[i] = buildImageReference(image)
		for link, alt := range input.AltsByURL {
			if isLinkToImage(link, image) {
				altsByURL[references[i]] = alt
			}
		}
	}
	input.AltsByURL = altsByURL
	if !input.ImageURLs.Given {
		setImageLinks(input, references)
	}
}

// compareCells returns the fields that must not be saved, and those of them that both the row
// and the catalogue changed since the baseline.
func (e *rowEdit) compareCells(current *product.Product) (skipped, conflicts fieldSet) {
	r := e.row
	for f := range productFieldCount {
		if !r.given.has(f) {
			continue
		}
		// A previewed row holds only edits.
		if !r.given.has(previewBaseline) && digestCell(f, r.cells[f]) == e.baseline.digests[f] {
			skipped |= 1 << f
		} else if !e.baseline.matchesField(current, f) && !r.equalsField(current, f) {
			conflicts |= 1 << f
		}
	}
	return skipped | conflicts, conflicts
}

// matchesField reports whether field f of p still has the baseline's value.
func (b *baseline) matchesField(p *product.Product, f field) bool {
	if f == images {
		listed := p.GetListedImages()
		return digestImageIDs(listed) == b.imageIDs || digestSourceURLs(listed) == b.digests[images]
	}
	return digestCell(f, formatCell(p, f)) == b.digests[f]
}

func (r *row) equalsField(p *product.Product, f field) bool {
	if f == images {
		return slices.EqualFunc(strings.Split(r.cells[images], "\n"), p.GetListedImages(), isLinkToImage)
	}
	return digestCell(f, r.cells[f]) == digestCell(f, formatCell(p, f))
}

func (r *row) equalsProduct(p *product.Product) bool {
	for f := range productFieldCount {
		if r.given.has(f) && !r.equalsField(p, f) {
			return false
		}
	}
	return true
}

// resolveImages returns the image URLs to save. If isSkipped, they can only retry the failed downloads of listed.
func (e *rowEdit) resolveImages(listed []product.Image, isSkipped bool) (product.Field[[]string], error) {
	links := strings.Split(e.row.cells[images], "\n")
	if isSkipped {
		links = buildRetryLinks(links, listed)
	}
	if links == nil {
		return product.Field[[]string]{}, nil
	}
	urls, newURLs := resolveLinks(links, listed)
	if newURLs == nil {
		return product.NewField(urls), nil
	}
	var additions product.Input
	setImageLinks(&additions, newURLs)
	return product.NewField(urls), e.catalog.ValidateInput(additions)
}

// omitFields returns input without the given fields, other than images.
func omitFields(input product.Input, fields fieldSet) product.Input {
	for f := range (fields & textFields).iterateFields() {
		switch f {
		case otherCategories:
			input.Categories.Given = false
		case imageAlts:
			input.AltsByURL = nil
		default:
			input.OmitField(f.String())
		}
	}
	return input
}

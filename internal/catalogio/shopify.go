package catalogio

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// emitShopifyProducts emits one product for each variant. The rows of one handle need not be adjacent.
func emitShopifyProducts(f *importFile, emit func(*row) error) error {
	nextIndexes, hasPredecessor, err := linkRowsByHandle(f.rows)
	if err != nil {
		return err
	}
	var r row
	forEachLinkedRow := func(firstIndex int, visit func(*row) error) error {
		for rowIndex := firstIndex; ; rowIndex = int(nextIndexes[rowIndex]) {
			if err := f.rows.readRow(rowIndex, &r); err != nil {
				return err
			}
			if err := visit(&r); err != nil || nextIndexes[rowIndex] == 0 {
				return err
			}
		}
	}
	for firstIndex := range nextIndexes {
		if hasPredecessor[firstIndex] {
			continue
		}
		group := handleGroup{file: f}
		if err := forEachLinkedRow(firstIndex, group.addRow); err != nil {
			return err
		}
		slices.SortStableFunc(group.images, func(a, b shopifyImage) int { return cmp.Compare(a.position, b.position) })
		err := forEachLinkedRow(firstIndex, func(r *row) error {
			if !isVariant(r) && (group.hasVariants || r.number != group.titleRow.number) {
				return nil
			}
			if f.fields.has(locationStock) && !group.mergeLocations(r) {
				return nil
			}
			group.completeVariant(r)
			return emit(r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// linkRowsByHandle builds a linked list of the rows of each handle. nextIndexes[i] is the index of the next row
// with the handle of row i, or 0 at the end of the list.
func linkRowsByHandle(rows *spool) (nextIndexes []int32, hasPredecessor []bool, err error) {
	nextIndexes = make([]int32, rows.countRows())
	hasPredecessor = make([]bool, rows.countRows())
	lastIndexes := newHashIndex[int32]()
	err = rows.forEachRow(func(rowIndex int, r *row) error {
		handle := r.cells[externalID]
		if handle == "" || r.isMalformed() {
			return nil
		}
		if previousIndex, exists := lastIndexes.getValue(handle); exists {
			nextIndexes[previousIndex] = int32(rowIndex)
			hasPredecessor[rowIndex] = true
		}
		lastIndexes.setValue(handle, int32(rowIndex))
		return nil
	})
	return nextIndexes, hasPredecessor, err
}

// maxShopifyImages is that platform's limit for one product.
const maxShopifyImages = 250

// handleGroup holds the values that all rows of one Shopify handle share.
type handleGroup struct {
	file *importFile
	// titleRow is the first row with a title, or else the first row.
	titleRow      row
	hasVariants   bool
	images        []shopifyImage
	variantImages map[string]bool
	// quantities has the locationStock cells of each variant that has not been emitted, by its option values.
	quantities map[string][]string
}

type shopifyImage struct {
	link, alt string
	position  int
}

// isVariant reports whether r describes a product, as opposed to a row that only adds an image.
func isVariant(r *row) bool {
	return r.cells[price] != "" || r.cells[sku] != "" || r.cells[optionValues] != "" || r.isRejected()
}

func (g *handleGroup) addRow(r *row) error {
	if g.titleRow.number == 0 || g.titleRow.cells[name] == "" && r.cells[name] != "" {
		g.titleRow = *r
	}
	g.hasVariants = g.hasVariants || isVariant(r)
	for _, link := range splitLinks(r.cells[images]) {
		if len(g.images) < maxShopifyImages && g.findImage(link) < 0 {
			position, err := strconv.Atoi(r.cells[imagePosition])
			if err != nil {
				position = len(g.images) + 1
			}
			g.images = append(g.images, shopifyImage{link: link, alt: r.cells[imageAlts], position: position})
		}
	}
	if link := r.cells[variantImage]; link != "" {
		if g.variantImages == nil {
			g.variantImages = map[string]bool{}
		}
		g.variantImages[link] = true
	}
	if r.given.has(locationStock) && !r.isMalformed() {
		if g.quantities == nil {
			g.quantities = map[string][]string{}
		}
		key := r.cells[optionValues]
		g.quantities[key] = append(g.quantities[key], r.cells[locationStock])
	}
	return nil
}

func (g *handleGroup) findImage(link string) int {
	return slices.IndexFunc(g.images, func(image shopifyImage) bool { return image.link == link })
}

// mergeLocations gives the first row of a variant the quantities of all its rows. It returns false for the other rows,
// unless they have an error to report.
func (g *handleGroup) mergeLocations(r *row) bool {
	quantities, isFirst := g.quantities[r.cells[optionValues]]
	delete(g.quantities, r.cells[optionValues])
	quantities = slices.DeleteFunc(quantities, func(cell string) bool { return cell == "" })
	r.setCell(locationStock, strings.Join(quantities, "\n"))
	return isFirst || r.isRejected()
}

func (g *handleGroup) completeVariant(r *row) {
	r.inheritCells(&g.titleRow, name, description, price, category, productType, tags, status, published)
	r.inheritCells(&g.titleRow, brand, optionNames, createdAt)
	r.cells[sku] = strings.TrimPrefix(r.cells[sku], "'")
	identifyVariant(r)
	// Shopify sells a product without a tracker whatever its quantity.
	if r.given.has(stockTracker) && r.cells[stockTracker] == "" {
		r.setCell(stock, "")
		r.setCell(available, string(wordYes))
	}
	if r.cells[category] == "Uncategorized" {
		r.cells[category] = ""
	}
	typeName := r.cells[productType]
	if typeName != "" && r.cells[category] != "" {
		r.addTag(typeName)
	} else if r.given.has(productType) {
		r.setCell(category, cmp.Or(r.cells[category], typeName))
	}
	g.setImages(r)
	// An inventory export has no prices, so without a name it can only update products.
	if r.given.has(locationStock) && !r.given.has(price) {
		r.dropFields(1<<name | 1<<groupID | 1<<groupName | 1<<optionValues)
	}
}

// identifyVariant makes the handle and the title those of the group, and adds the options to the row's own.
func identifyVariant(r *row) {
	if !r.given.has(optionValues) {
		return
	}
	values := r.joinOptionValues()
	if values == "" || strings.EqualFold(values, "Default Title") {
		r.setCell(optionValues, "")
		r.setCell(groupID, "")
		r.setCell(groupName, "")
		return
	}
	r.setCell(groupID, r.cells[externalID])
	if r.cells[name] != "" {
		r.setCell(groupName, r.cells[name])
	}
	r.cells[name] = appendOptions(r.cells[name], values)
	if r.cells[externalID] != "" {
		r.cells[externalID] += ":" + values
	}
	// The stored names of the options stay if the file has none.
	if r.cells[optionNames] == "" {
		r.dropField(optionValues)
	}
}

func (r *row) addTag(tag string) {
	existingTags := splitList(r.cells[tags])
	if !slices.Contains(existingTags, tag) {
		r.setCell(tags, joinList(append(existingTags, tag)))
	}
}

// setImages lists the variant's own image first, if it has one, and then omits the images of the other variants.
func (g *handleGroup) setImages(r *row) {
	var links []string
	ownLink := r.cells[variantImage]
	if ownLink != "" {
		links = append(links, ownLink)
	}
	for _, image := range g.images {
		if ownLink == "" || !g.variantImages[image.link] {
			links = append(links, image.link)
		}
	}
	links = g.file.limitImages(r, links)
	r.setCell(images, strings.Join(links, "\n"))
	r.typed |= 1 << images
	if !r.given.has(imageAlts) {
		return
	}
	alts := make([]string, len(links))
	for i, link := range links {
		if index := g.findImage(link); index >= 0 {
			alts[i] = g.images[index].alt
		}
	}
	r.setCell(imageAlts, joinAlts(alts))
}

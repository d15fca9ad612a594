package catalogio

import (
	"cmp"
	"html"
	"regexp"
	"strings"

	"aftersave/internal/validation"
)

// wooConverter converts the rows of a WooCommerce export.
type wooConverter struct {
	*importFile
	entityPattern *regexp.Regexp
	parentIndexes hashIndex[int32]
	// isUnusedParent is indexed like the spooled rows. It becomes nil if variations do not name their parents.
	isUnusedParent []bool
	// parentRow is the row that was read last through parentIndexes.
	parentRow row
}

// emitWooProducts emits each simple product and each variation. A variable product is not emitted: it is
// the parent from which its variations inherit, and it may precede or follow them.
func emitWooProducts(f *importFile, emit func(*row) error) error {
	w := &wooConverter{
		importFile:     f,
		entityPattern:  regexp.MustCompile(`&#?\w+;`),
		parentIndexes:  newHashIndex[int32](),
		isUnusedParent: make([]bool, f.rows.countRows()),
	}
	if err := f.rows.forEachRow(w.indexParent); err != nil {
		return err
	}
	err := f.rows.forEachRow(func(_ int, r *row) error {
		if isWooParent(r) {
			return w.hideStoredParent(r, emit)
		}
		if err := w.convertRow(r); err != nil {
			return err
		}
		return emit(r)
	})
	if err != nil {
		return err
	}
	return w.warnAboutUnusedParents()
}

func (w *wooConverter) indexParent(rowIndex int, r *row) error {
	if isWooParent(r) {
		w.isUnusedParent[rowIndex] = true
		w.parentIndexes.setValue("id:"+parseWooID(r), int32(rowIndex))
		w.parentIndexes.setValue(r.cells[sku], int32(rowIndex))
	}
	return nil
}

// hideStoredParent makes a draft of the product that has the id of the variable product r, if there is one. It was
// imported while it was a simple product, or while its type was not recognized, and would duplicate its variations.
func (w *wooConverter) hideStoredParent(r *row, emit func(*row) error) error {
	if isStored, _ := w.storedIDs.getValue(parseWooID(r)); !isStored {
		return nil
	}
	draft := row{number: r.number}
	draft.setCell(externalID, parseWooID(r))
	draft.setCell(status, string(wordHidden))
	w.warnings.addRowWarning(r, validation.CodeWarningStoredParent, nil)
	return emit(&draft)
}

func (w *wooConverter) warnAboutUnusedParents() error {
	for rowIndex, isUnused := range w.isUnusedParent {
		if !isUnused {
			continue
		}
		if err := w.rows.readRow(rowIndex, &w.parentRow); err != nil {
			return err
		}
		w.warnings.addRowWarning(&w.parentRow, validation.CodeWarningNoVariations, nil)
	}
	return nil
}

// isWooParent reads the type cell, which is a list such as "variation, virtual". Extensions add types such as
// variable-subscription and subscription_variation.
func isWooParent(r *row) bool {
	return !r.isMalformed() && strings.Contains(strings.ToLower(r.cells[productType]), "variable")
}

func isWooVariation(r *row) bool {
	return !r.isMalformed() && strings.Contains(strings.ToLower(r.cells[productType]), "variation")
}

// parseWooID returns the id of r without the suffix ".0", which some tools append to integers.
func parseWooID(r *row) string { return strings.TrimSuffix(r.cells[externalID], ".0") }

func (w *wooConverter) convertRow(r *row) error {
	r.cells[externalID] = parseWooID(r)
	if isWooVariation(r) {
		if err := w.convertVariation(r); err != nil {
			return err
		}
	} else {
		// The attributes of other types describe the product, and are not a choice.
		r.dropFields(1<<optionNames | 1<<optionValues)
	}
	// In a translated export, the header of the list of categories can be that of a single one.
	if r.given.has(category) && !r.given.has(categoryList) {
		r.setCell(categoryList, r.cells[category])
		r.dropField(category)
	}
	if brands := splitList(r.cells[brand]); len(brands) > 0 {
		r.cells[brand] = brands[0]
	}
	for _, text := range [...]field{name, groupName, brand, categoryList, tags, optionNames, optionValues} {
		if strings.Contains(r.cells[text], "&") {
			r.cells[text] = w.entityPattern.ReplaceAllStringFunc(r.cells[text], html.UnescapeString)
		}
	}
	for _, text := range [...]field{description, summary} {
		if strings.Contains(r.cells[text], `\n`) {
			r.cells[text] = strings.NewReplacer(`\\n`, `\n`, `\n`, "\n").Replace(r.cells[text])
		}
	}
	if r.cells[images] != "" {
		r.cells[images] = strings.Join(w.limitImages(r, splitLinks(r.cells[images])), "\n")
	}
	return nil
}

func (w *wooConverter) convertVariation(r *row) error {
	r.cells[optionValues] = strings.ReplaceAll(r.cells[optionValues], `\,`, ",")
	if strings.EqualFold(r.cells[stock], "parent") {
		r.cells[stock] = ""
	}
	if r.given.has(price) && r.cells[price] == "" {
		// WooCommerce hides a variation that has no regular price.
		r.setCell(status, string(wordHidden))
		r.cells[salePrice] = ""
		w.warnings.addRowWarning(r, validation.CodeWarningVariationWithoutPrice, nil)
	}
	// A file without the column parent, as one of stock alone, updates each variation by its own key.
	if !w.fields.has(parent) {
		w.isUnusedParent = nil
		return nil
	}
	parentIndex, exists := w.parentIndexes.getValue(r.cells[parent])
	if !exists || r.cells[parent] == "" {
		r.rejectCell(parent, validation.CodeRowParentMissing)
		return nil
	}
	if err := w.rows.readRow(int(parentIndex), &w.parentRow); err != nil {
		return err
	}
	w.isUnusedParent[parentIndex] = false
	w.inheritIdentity(r)
	w.inheritStock(r)
	w.inheritContent(r)
	return nil
}

func (w *wooConverter) inheritIdentity(r *row) {
	parentRow := &w.parentRow
	r.setCell(groupID, cmp.Or(parseWooID(parentRow), parentRow.cells[sku]))
	if parentRow.given.has(name) {
		r.setCell(groupName, parentRow.cells[name])
	}
	// WooCommerce omits the options from the name of a variation that has many.
	if r.cells[name] == "" || r.cells[name] == parentRow.cells[name] {
		r.cells[name] = ""
		r.inheritCells(parentRow, name)
		r.cells[name] = appendOptions(r.cells[name], r.joinOptionValues())
	}
	// The parent's SKU does not distinguish its variations.
	if !r.hasKey() {
		r.setCell(externalID, r.cells[groupID]+":"+cmp.Or(r.joinOptionValues(), r.cells[name]))
	}
	r.inheritCells(parentRow, sku, optionNames)
}

// inheritStock gives a variation only the state of a stock that its parent holds for all variations together.
func (w *wooConverter) inheritStock(r *row) {
	parentRow := &w.parentRow
	if r.cells[stock] != "" {
		return
	}
	r.inheritCells(parentRow, available)
	if parentRow.cells[stock] == "" {
		return
	}
	if parentRow.given.has(backorder) {
		r.copyCell(parentRow, backorder)
	}
	quantity := w.parseQuantity(r, parentRow.cells[stock], parentRow.typed.has(stock))
	if !isLowerDecimal("0", quantity) {
		r.setCell(stock, "0")
		return
	}
	r.setCell(available, cmp.Or(r.cells[available], string(wordYes)))
	w.warnings.addRowWarning(r, validation.CodeWarningParentStock, nil)
}

func (w *wooConverter) inheritContent(r *row) {
	parentRow := &w.parentRow
	// A variation has no categories of its own, although some exports give it "Uncategorized".
	for _, column := range [...]field{category, categoryList} {
		if parentRow.cells[column] != "" {
			r.cells[column] = ""
		}
	}
	// A variation is published only if its parent is.
	for _, column := range [...]field{published, visibility} {
		if parentRow.cells[column] != "" && !w.synonyms.classifyWord(parentRow.cells[column]).isPositive() {
			r.cells[column] = ""
		}
	}
	r.inheritCells(parentRow, published, visibility, description, summary, brand, category, categoryList)
	r.inheritCells(parentRow, tags, images, createdAt)
}

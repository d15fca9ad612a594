package admin

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"slices"
	"strings"

	"aftersave/internal/web/form"
	"aftersave/product"
)

// listProductFields returns the names of the product form's text fields, in the order of their fingerprints.
func listProductFields() []string {
	return []string{
		"name", "description", "price", "stock", "category", "tags", "sku", "external_id", "status", "brand",
		"compare_at_price", "sale_ends_at", "backorder", "categories", "group_id", "group_name", "options",
		"translations",
	}
}

// fieldValues maps the names of the product form's text fields to their values.
type fieldValues map[string]string

// formatFieldValues returns the values that an unedited form of stored submits. In the form, the field categories has
// only the categories after the first.
func formatFieldValues(stored *product.Product) fieldValues {
	values := fieldValues{}
	for _, name := range listProductFields() {
		field, _ := product.FindField(name)
		values[name] = field.FormatText(stored)
	}
	values["tags"] = joinTags(stored.Tags)
	values["categories"] = strings.Join(stored.GetOtherCategories(), "\n")
	for name, value := range values {
		values[name] = normalizeLineBreaks(name, value)
	}
	return values
}

// normalizeLineBreaks makes stored and submitted values comparable. A browser submits the line breaks of a textarea
// as CRLF, and removes those of a single-line input.
func normalizeLineBreaks(fieldName, value string) string {
	if fieldName == "description" || fieldName == "categories" {
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(value)
	}
	return strings.NewReplacer("\r", "", "\n", "").Replace(value)
}

// computeFingerprints returns a hash of each value, separated by dots. The form submits them in a hidden field, from
// which a save determines the edited fields.
func (v fieldValues) computeFingerprints() string {
	var fingerprints []string
	for _, name := range listProductFields() {
		hash := sha256.Sum256([]byte(v[name]))
		fingerprints = append(fingerprints, hex.EncodeToString(hash[:8]))
	}
	return strings.Join(fingerprints, ".")
}

// listChangedFields returns the fields of v whose values do not match fingerprints. If fingerprints is empty or
// malformed, it returns all fields of v.
func (v fieldValues) listChangedFields(fingerprints string) []string {
	previous := strings.Split(fingerprints, ".")
	current := strings.Split(v.computeFingerprints(), ".")
	var names []string
	for i, name := range listProductFields() {
		_, isPresent := v[name]
		if isPresent && (len(previous) != len(current) || previous[i] != current[i]) {
			names = append(names, name)
		}
	}
	return names
}

// parseInput returns an input with only the fields in names, so that a patch leaves the other fields unchanged.
func (v fieldValues) parseInput(names []string) (product.Input, error) {
	var fields []form.ProductField
	for _, name := range names {
		if name != "tags" {
			fields = append(fields, form.ProductField{Name: name, Value: v[name]})
		}
	}
	input, err := form.ParseProductFields(fields)
	if slices.Contains(names, "tags") {
		input.Tags = product.NewField(splitTags(v["tags"]))
	}
	if input.Categories.Given {
		input.Categories.Value = slices.Insert(input.Categories.Value, 0, v["category"])
	}
	return input, err
}

// joinTags is the inverse of splitTags. It applies CSV quoting to a tag that contains a comma or starts with a quote.
func joinTags(tags []string) string {
	quotedTags := slices.Clone(tags)
	for i, tag := range tags {
		if strings.Contains(tag, ",") || strings.HasPrefix(tag, `"`) {
			quotedTags[i] = `"` + strings.ReplaceAll(tag, `"`, `""`) + `"`
		}
	}
	return strings.Join(quotedTags, ", ")
}

func splitTags(line string) []string {
	reader := csv.NewReader(strings.NewReader(line))
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = true
	// With LazyQuotes, Read fails only for an empty line, which has no tags.
	tags, _ := reader.Read()
	return tags
}

package source

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"aftersave/internal/images/imagedir"
	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
	"aftersave/product"
)

// imageItem is one item of image_files or image_urls.
type imageItem struct {
	// location is a path or a URL.
	location string
	position float64
	alt      product.Field[string]
}

// resolveImages returns an upload for each file in the image_files of row, which may be nil.
func (l *layout) resolveImages(row shopview.Row, files *imagedir.Reader) ([]product.Upload, error) {
	// The function buildChange reports invalid UTF-8.
	if l.filesIndex < 0 || row == nil || !utf8.ValidString(row[l.filesIndex]) {
		return nil, nil
	}
	items, err := parseImageItems(row[l.filesIndex], "path")
	if err != nil {
		return nil, err
	}
	if len(items) > product.MaxImages {
		return nil, product.ErrTooManyImages
	}
	var uploads []product.Upload
	for _, item := range items {
		upload, err := files.ResolveUpload(item.location)
		if err != nil {
			return nil, err
		}
		upload.Alt = item.alt
		if !slices.ContainsFunc(uploads, func(earlier product.Upload) bool { return earlier.Digest == upload.Digest }) {
			uploads = append(uploads, upload)
		}
	}
	return uploads, nil
}

func setImageURLs(input *product.Input, value string) error {
	items, err := parseImageItems(value, "url")
	input.ImageURLs.Given = true
	input.AltsByURL = map[string]string{}
	for _, item := range items {
		input.ImageURLs.Value = append(input.ImageURLs.Value, item.location)
		if item.alt.Given {
			input.AltsByURL[item.location] = item.alt.Value
		}
	}
	return err
}

// parseImageItems returns the items that have a location, sorted by position: MySQL's JSON_ARRAYAGG has no ORDER BY.
// An item is a string, or an object whose location is the member locationName.
func parseImageItems(value, locationName string) ([]imageItem, error) {
	encodedItems, err := splitList(value)
	if err != nil {
		return nil, err
	}
	var items []imageItem
	for _, encoded := range encodedItems {
		item, isValid := parseImageItem(encoded, locationName)
		if !isValid {
			return nil, validation.New(validation.CodeSourceImageList, validation.Args{"Key": locationName})
		}
		item.location = strings.TrimSpace(item.location)
		if item.location != "" {
			items = append(items, item)
		}
	}
	slices.SortStableFunc(items, func(a, b imageItem) int { return cmp.Compare(a.position, b.position) })
	return items, nil
}

func parseImageItem(encoded []byte, locationName string) (item imageItem, isValid bool) {
	if encoded[0] == '"' {
		err := json.Unmarshal(encoded, &item.location)
		return item, err == nil
	}
	var members map[string]json.RawMessage
	// A misspelled member must not read as an item without a location, which would remove the image.
	if json.Unmarshal(encoded, &members) != nil || json.Unmarshal(members[locationName], &item.location) != nil {
		return item, false
	}
	// A json.Number also takes the quoted digits of a VARCHAR column.
	var position json.Number
	if members["position"] != nil && json.Unmarshal(members["position"], &position) != nil {
		return item, false
	}
	item.position, _ = position.Float64() // A null or absent position is 0.
	item.alt.Given = members["alt"] != nil
	isValid = !item.alt.Given || json.Unmarshal(members["alt"], &item.alt.Value) == nil
	return item, isValid
}

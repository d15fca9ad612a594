package product

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"aftersave/internal/validation"
)

// validatedChange is a normalized Change. It is read-only, because a retried transaction applies it again.
type validatedChange struct {
	Change
	// fingerprint is empty unless the change has an IdempotencyKey.
	fingerprint   string
	validationErr error
}

func (c *Catalog) validateChange(change Change) *validatedChange {
	v := validator{adapter: c.adapter}
	validated := &validatedChange{Change: v.normalizeChange(change)}
	validated.validationErr = v.fieldErrors.Err()
	if change.IdempotencyKey != "" {
		validated.fingerprint = validated.computeFingerprint()
	}
	return validated
}

func (c *Catalog) validateChanges(changes []Change) []*validatedChange {
	validated := make([]*validatedChange, len(changes))
	for i, change := range changes {
		validated[i] = c.validateChange(change)
	}
	return validated
}

// ValidateInput returns the validation.Errors that Save would return for input with any target, or nil.
func (c *Catalog) ValidateInput(input Input) error {
	_, err := NormalizeInput(input, c.adapter)
	return err
}

// NormalizeInput returns input in the form in which Save stores it, and its validation.Errors or nil.
func NormalizeInput(input Input, adapter Adapter) (Input, error) {
	v := validator{adapter: adapter}
	normalized := v.normalizeInput(input)
	return normalized, v.fieldErrors.Err()
}

// validator collects the errors of one change. Each normalize method returns its value in the stored form.
type validator struct {
	adapter     Adapter
	fieldErrors validation.Errors
}

func (v *validator) normalizeChange(change Change) Change {
	change.Source = cmp.Or(change.Source, SourceAPI)
	maySetCreatedAt := change.Source == SourceImport || change.Source == SourceView
	if !maySetCreatedAt || change.Input.CreatedAt.Value == 0 {
		change.Input.CreatedAt.Given = false
	}
	change.Input = v.normalizeInput(change.Input)
	change.Uploads = v.normalizeUploads(change.Uploads)
	change.Target.ExternalID = v.normalizeLine("external_id", change.Target.ExternalID)
	change.Target.SKU = strings.TrimSpace(change.Target.SKU)
	// The key is only validated: it is stored as it was sent.
	v.normalizeLine("Idempotency-Key", change.IdempotencyKey)
	if !change.Input.Name.Given && (change.Op == Create || change.Op == Replace) {
		v.fieldErrors.Add("name", validation.CodeRequired, nil)
	}
	externalID := change.Input.ExternalID.Value
	if change.Op == Replace && externalID != "" && externalID != change.Target.ExternalID {
		v.fieldErrors.Add("external_id", validation.CodeExternalIDMismatch, nil)
	}
	return change
}

func (v *validator) normalizeInput(input Input) Input {
	for _, field := range fieldTable {
		field.normalize(v, &input)
	}
	input.ImageURLs.Value = v.normalizeImageURLs(input.ImageURLs.Value, input.FilesByURL)
	input.Images = v.normalizeImageEdits(input.Images)
	input.AltsByURL = v.normalizeAltsByURL(input.AltsByURL)
	// The stored idempotency fingerprints encode omitted attributes in this way.
	if !input.Attributes.Given {
		input.Attributes.Value = json.RawMessage("{}")
	}
	return input
}

// validateCount reports whether count is within limit.
func (v *validator) validateCount(field string, count, limit int) bool {
	if count > limit {
		v.fieldErrors.Add(field, validation.CodeTooMany, validation.Args{"Count": count, "Limit": limit})
	}
	return count <= limit
}

func (v *validator) validateText(field, value string) {
	switch {
	case len(value) > MaxTextBytes:
		v.fieldErrors.Add(field, validation.CodeProductTextTooLong, nil)
	case !utf8.ValidString(value):
		v.fieldErrors.Add(field, validation.CodeInvalidUTF8, nil)
	case strings.Contains(value, "\x00"):
		v.fieldErrors.Add(field, validation.CodeNULCharacter, nil)
	}
}

func (v *validator) normalizeLine(field, value string) string {
	return v.normalizeLineUpTo(field, value, MaxLineLength)
}

func (v *validator) normalizeLineUpTo(field, value string, maxLength int) string {
	value = strings.TrimSpace(value)
	length := utf8.RuneCountInString(value)
	if length > maxLength {
		v.fieldErrors.Add(field, validation.CodeTooLong, validation.Args{"Length": length, "Limit": maxLength})
		return value
	}
	v.validateText(field, value)
	return value
}

// normalizeLabel is normalizeLine for a text that shoppers read or search for. Unlike a key, it is converted to NFC.
func (v *validator) normalizeLabel(field, value string) string {
	return v.normalizeLine(field, norm.NFC.String(value))
}

func (v *validator) normalizeName(field, name string) string {
	name = v.normalizeLabel(field, name)
	if name == "" {
		v.fieldErrors.Add(field, validation.CodeRequired, nil)
	}
	return name
}

func (v *validator) normalizeDescription(field, description string) string {
	v.validateText(field, description)
	if strings.TrimSpace(description) == "" {
		return ""
	}
	// Forms send CRLF where JSON and spreadsheets have LF. Storing only LF keeps that from counting as an update.
	return strings.ReplaceAll(description, "\r\n", "\n")
}

func (v *validator) normalizeStatus(field string, status Status) Status {
	status = Status(strings.ToLower(strings.TrimSpace(string(status))))
	if status != Published && status != Draft {
		v.fieldErrors.Add(field, validation.CodeInvalidProductStatus, nil)
	}
	return status
}

func (v *validator) normalizeCategory(field, path string) string {
	levels := splitCategoryPath(path)
	if len(levels) > MaxCategoryDepth {
		args := validation.Args{"Depth": len(levels), "Limit": MaxCategoryDepth}
		v.fieldErrors.Add(field, validation.CodeCategoryTooDeep, args)
		return ""
	}
	for i, level := range levels {
		levels[i] = v.normalizeLine(field, level)
	}
	return strings.Join(levels, CategorySeparator)
}

func (v *validator) normalizeCategories(field string, paths []string) []string {
	return v.normalizeList(field, paths, MaxCategories, v.normalizeCategory)
}

func (v *validator) normalizeTags(field string, tags []string) []string {
	return v.normalizeList(field, tags, MaxTags, v.normalizeLabel)
}

// normalizeList returns the distinct items that are not empty after normalizeItem.
func (v *validator) normalizeList(
	field string, items []string, limit int, normalizeItem func(field, item string) string,
) []string {
	if !v.validateCount(field, len(items), limit) {
		return nil
	}
	var distinctItems []string
	for _, item := range items {
		item = normalizeItem(field, item)
		if item != "" && !slices.Contains(distinctItems, item) {
			distinctItems = append(distinctItems, item)
		}
	}
	return distinctItems
}

func (v *validator) normalizeAttributes(field string, attributes json.RawMessage) json.RawMessage {
	if len(attributes) == 0 {
		return json.RawMessage("{}")
	}
	if _, isTooDeep := findExcessDepth(attributes, MaxAttributesDepth); isTooDeep {
		v.fieldErrors.AddCause(field, ErrAttributesTooDeep)
		return nil
	}
	v.validateText(field, string(attributes))
	var compacted bytes.Buffer
	if err := json.Compact(&compacted, attributes); err != nil {
		v.fieldErrors.Add(field, validation.CodeAttributesNotJSON, validation.Args{"Cause": err})
		return nil
	}
	text := compacted.String()
	// PHP encodes an empty object as [].
	if text == "null" || text == "[]" {
		return json.RawMessage("{}")
	}
	if !strings.HasPrefix(text, "{") {
		v.fieldErrors.Add(field, validation.CodeAttributesNotObject, nil)
	}
	return compacted.Bytes()
}

func (v *validator) normalizeImageURLs(urls []string, filesByURL map[string]Upload) []string {
	const field = imageURLsField
	matcher := NewImageURLMatcher(v.adapter)
	var distinctURLs []string
	for _, url := range urls {
		url = strings.TrimSpace(url)
		if len(url) > maxURLLength {
			v.fieldErrors.Add(field, validation.CodeImageURLTooLong, validation.Args{"Limit": maxURLLength})
			return nil
		}
		isEquivalent := func(earlierURL string) bool { return matcher.areEquivalent(earlierURL, url) }
		if url == "" || slices.ContainsFunc(distinctURLs, isEquivalent) {
			continue
		}
		if len(distinctURLs) == MaxImages {
			v.fieldErrors.AddCause(field, ErrTooManyImages)
			return nil
		}
		if _, isFile := filesByURL[url]; !isFile {
			if err := v.adapter.CheckURL(url); err != nil {
				v.fieldErrors.AddCause(field, err)
			}
		}
		v.validateText(field, url)
		distinctURLs = append(distinctURLs, url)
	}
	return distinctURLs
}

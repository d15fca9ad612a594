package subscriptionio

import (
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// layout maps the columns of a file to fields.
type layout struct {
	headers []string
	// indexes has the columns of each field. Only a consent field can have more than one.
	indexes [fieldCount][]int
	// mappings has the field of each column that --map-column named, by index.
	mappings map[int]string
	// ignoredHeaders is reported to the user.
	ignoredHeaders []string
	// freeTextIndexes and unnamedIndexes list the ignored columns whose values validateRow inspects.
	freeTextIndexes []int
	unnamedIndexes  []int
}

// buildLayout assigns each header a field or ignores it. Any other header is an error, since in an unknown language
// or from an unknown platform it may hold consent or a target. Its error is a validation.Errors.
func buildLayout(headers []string, names *synonyms, mappings []spreadsheet.Mapping, optOuts bool) (*layout, error) {
	byIndex, err := spreadsheet.ResolveMappings(mappings, headers)
	if err != nil {
		return nil, err
	}
	l := &layout{headers: headers, mappings: byIndex, ignoredHeaders: []string{}}
	var unassigned []int
	for index, header := range headers {
		field, found := names.findField(header)
		if fieldName, mapped := byIndex[index]; mapped {
			field, found = parseField(fieldName)
		}
		// A file of opt-outs creates no subscription, so only its address columns are read.
		if !found || optOuts && field != fieldEmail && field != fieldEmailHash {
			unassigned = append(unassigned, index)
			continue
		}
		if l.hasAnyField(field) && !isConsentField(field) {
			return nil, newFileError(validation.CodeSubscriptionColumnDuplicate, validation.Args{
				"First":      l.formatColumn(l.indexes[field][0]),
				"Second":     l.formatColumn(index),
				"Field":      field.String(),
				"IgnoreFlag": l.formatFlag(index, spreadsheet.IgnoreField),
			})
		}
		l.indexes[field] = append(l.indexes[field], index)
	}
	if !l.hasAnyField(fieldEmail, fieldWebhookURL, fieldEmailHash) {
		return nil, newFileError(validation.CodeSubscriptionHeaderMissing, nil)
	}
	return l, l.ignoreColumns(unassigned, names, optOuts)
}

// ignoreColumns returns an error that names each column of indexes that is not safe to ignore.
func (l *layout) ignoreColumns(indexes []int, names *synonyms, ignoreAll bool) error {
	var unrecognized []int
	for _, index := range indexes {
		header := l.headers[index]
		group := names.ignored[spreadsheet.NormalizeKey(header)]
		switch {
		case ignoreAll || l.mappings[index] == spreadsheet.IgnoreField:
		case header == "":
			l.unnamedIndexes = append(l.unnamedIndexes, index)
		case group == nil || !l.satisfiesGroup(group):
			unrecognized = append(unrecognized, index)
		case group.FreeText:
			l.freeTextIndexes = append(l.freeTextIndexes, index)
		}
		if header != "" {
			l.ignoredHeaders = append(l.ignoredHeaders, header)
		}
	}
	if len(unrecognized) == 0 {
		return nil
	}
	return l.newColumnError(validation.New(validation.CodeSubscriptionColumnUnknown, nil), unrecognized...)
}

func (l *layout) satisfiesGroup(group *ignoredGroup) bool {
	return len(group.RequiresAny) == 0 || slices.ContainsFunc(group.RequiresAny, func(name string) bool {
		field, found := parseField(name)
		return found && l.hasAnyField(field)
	})
}

func (l *layout) hasAnyField(fields ...importField) bool {
	return slices.ContainsFunc(fields, func(field importField) bool { return len(l.indexes[field]) > 0 })
}

// isWaitlist reports whether the file's only targets are products. An export also has category and keyword.
func (l *layout) isWaitlist() bool {
	hasProductField := l.hasAnyField(
		fieldProductID, fieldPlatformProductID, fieldVariantID, fieldExternalID, fieldSKU, fieldProductName,
		fieldGroupID,
	)
	return hasProductField && !l.hasAnyField(fieldCategory, fieldKeyword)
}

// readRecord returns the cells of row by field.
func (l *layout) readRecord(row spreadsheet.Row) record {
	var cells record
	for field, indexes := range l.indexes {
		if len(indexes) > 0 {
			cells[field] = strings.TrimSpace(row.Cells[indexes[0]])
		}
	}
	return cells
}

func (l *layout) formatColumn(index int) string {
	if l.headers[index] == "" {
		return spreadsheet.FormatPosition(index)
	}
	return strconv.Quote(l.headers[index])
}

// formatFlag returns the --map-column argument for the column at index, quoted for a shell.
func (l *layout) formatFlag(index int, fieldName string) string {
	return spreadsheet.Mapping{Selector: spreadsheet.FormatSelector(l.headers, index), Field: fieldName}.FormatFlag()
}

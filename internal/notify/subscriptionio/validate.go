package subscriptionio

import (
	"context"
	"strconv"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// validateRow returns an error that aborts the import if row shows that a column may be misinterpreted.
// collectSubscription reports the errors that affect only this row.
func (run *importRun) validateRow(ctx context.Context, row spreadsheet.Row) error {
	if row.Err != nil {
		return nil
	}
	action, err := run.readAction(row)
	if err != nil || action != actionSubscribe {
		return err
	}
	for _, index := range run.layout.unnamedIndexes {
		if strings.TrimSpace(row.Cells[index]) != "" {
			return run.layout.newCellError(row, index, validation.CodeSubscriptionCellWithoutHeader)
		}
	}
	cells := run.layout.readRecord(row)
	ref := run.readReference(&cells)
	hasTarget := !ref.isEmpty() || cells[fieldCategory] != "" || cells[fieldKeyword] != "" || cells[fieldGroupID] != ""
	for _, index := range run.layout.freeTextIndexes {
		if err := run.validateFreeText(ctx, row, index, hasTarget); err != nil {
			return err
		}
	}
	return run.validateProductID(ctx, row, ref)
}

// validateFreeText returns an error if a name, note or tag suggests an opt-out, or a target that the row lacks.
func (run *importRun) validateFreeText(ctx context.Context, row spreadsheet.Row, index int, hasTarget bool) error {
	text := strings.TrimSpace(row.Cells[index])
	if containsPhrase(text, run.synonyms.optOutPhrases) {
		return run.layout.newCellError(row, index, validation.CodeSubscriptionPossibleOptOut)
	}
	if hasTarget || text == "" {
		return nil
	}
	namesProduct, err := run.finder.containsProductKey(ctx, text)
	if err != nil {
		return err
	}
	if namesProduct || containsPhrase(text, run.synonyms.waitlistPhrases) {
		return run.layout.newCellError(row, index, validation.CodeSubscriptionPossibleProduct)
	}
	return nil
}

// validateProductID returns an error if the id in ref may be either a product id or an external id.
func (run *importRun) validateProductID(ctx context.Context, row spreadsheet.Row, ref reference) error {
	field := fieldProductID
	if ref.isPlatformID {
		field = fieldPlatformProductID
	}
	if ref.id == "" || ref.externalID != "" || run.isExplicitID(field) {
		return nil
	}
	ambiguous, err := run.finder.isAmbiguous(ctx, ref)
	if err != nil || !ambiguous {
		return err
	}
	index := run.layout.indexes[field][0]
	return newFileError(validation.CodeSubscriptionIDColumnAmbiguous, validation.Args{
		"Column":         run.layout.formatColumn(index),
		"Value":          strconv.Quote(ref.id),
		"Row":            row.Number,
		"ExternalIDFlag": run.layout.formatFlag(index, fieldExternalID.String()),
		"ProductIDFlag":  run.layout.formatFlag(index, fieldProductID.String()),
		"IgnoreFlag":     run.layout.formatFlag(index, spreadsheet.IgnoreField),
	})
}

// isExplicitID reports whether --map-column specifies the type of id in field, or the file has a column
// for each type, as an export does.
func (run *importRun) isExplicitID(field importField) bool {
	_, mapped := run.layout.mappings[run.layout.indexes[field][0]]
	return mapped || field == fieldProductID && run.layout.hasAnyField(fieldExternalID, fieldPlatformProductID)
}

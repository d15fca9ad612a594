package subscriptionio

import (
	"cmp"
	"context"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
)

// readAction returns the most restrictive action that the consent columns of row request.
// An unrecognized value is an error.
func (run *importRun) readAction(row spreadsheet.Row) (rowAction, error) {
	if run.OptOuts {
		return actionUnsubscribe, nil
	}
	action := actionSubscribe
	for field := range fieldCount {
		if !isConsentField(field) {
			continue
		}
		for _, index := range run.layout.indexes[field] {
			class := run.synonyms.classifyValue(strings.TrimSpace(row.Cells[index]))
			cellAction, recognized := chooseAction(field, class)
			if !recognized {
				return actionSkip, run.layout.newCellError(row, index, getInvalidValueCode(field))
			}
			action = max(action, cellAction)
		}
	}
	return action, nil
}

// readReference returns the cells that name a product. The id of a variant is more specific than its parent's;
// WooCommerce writes 0 for a product without variants.
func (run *importRun) readReference(cells *record) reference {
	ref := reference{
		id:           cmp.Or(cells[fieldProductID], cells[fieldPlatformProductID]),
		isPlatformID: cells[fieldProductID] == "" && cells[fieldPlatformProductID] != "",
		externalID:   cells[fieldExternalID],
		sku:          cells[fieldSKU],
		name:         cells[fieldProductName],
	}
	variant := cells[fieldVariantID]
	if variant != "" && variant != "0" {
		ref.externalID = variant
	}
	return ref
}

func (run *importRun) collectOptOut(_ context.Context, row spreadsheet.Row) error {
	if row.Err != nil {
		return nil
	}
	action, err := run.readAction(row)
	if err != nil || action < actionDisable {
		return err
	}
	state := subscription.StatusUnsubscribed
	if action == actionDisable {
		state = subscription.StatusDisabled
	}
	cells := run.layout.readRecord(row)
	blocked, err := subscription.ParseBlockedAddress(cells[fieldEmail], cells[fieldEmailHash], state)
	if err != nil {
		return run.summary.rejectRow(row.Number, err)
	}
	run.blocked = append(run.blocked, blocked)
	run.summary.OptOuts++
	return nil
}

func (run *importRun) collectSubscription(ctx context.Context, row spreadsheet.Row) error {
	if row.Err != nil {
		return run.summary.rejectRow(row.Number, row.Err)
	}
	action, err := run.readAction(row)
	if action == actionSkip {
		run.summary.Skipped++
	}
	if err != nil || action != actionSubscribe {
		return err
	}
	cells := run.layout.readRecord(row)
	id, err := run.finder.resolveReference(ctx, run.readReference(&cells))
	if err == nil && id == nil && cells[fieldEmail] != "" && cells[fieldGroupID] == "" && run.layout.isWaitlist() {
		err = validation.New(validation.CodeSubscriptionProductMissing, nil)
	}
	if err != nil {
		return run.summary.rejectRow(row.Number, err)
	}
	run.rowNumbers = append(run.rowNumbers, row.Number)
	run.requests = append(run.requests, subscription.Request{
		Email:      cells[fieldEmail],
		WebhookURL: cells[fieldWebhookURL],
		Secret:     cells[fieldSecret],
		Language:   cells[fieldLanguage],
		ProductID:  id,
		GroupID:    cells[fieldGroupID],
		Category:   cells[fieldCategory],
		Keyword:    cells[fieldKeyword],
		Events:     strings.FieldsFunc(cells[fieldEvents], isEventSeparator),
	})
	return nil
}

func isEventSeparator(r rune) bool { return strings.ContainsRune(",;| \n", r) }

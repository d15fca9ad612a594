package subscriptionio

import (
	"regexp"
	"strings"

	"aftersave/internal/validation"
)

// valueClass is the meaning of a cell in a consent column. The zero value is an unrecognized cell.
type valueClass string

const (
	valueEmpty         valueClass = "empty"
	valueYes           valueClass = "yes"
	valueNo            valueClass = "no"
	valueSubscribed    valueClass = "subscribed"
	valueNotSubscribed valueClass = "not_subscribed"
	valueUnsubscribed  valueClass = "unsubscribed"
	valueDisabled      valueClass = "disabled"
)

// datePattern matches a value that starts with a date.
var datePattern = regexp.MustCompile(`^(` + strings.Join([]string{
	`\d{1,4}[-./년年] ?\d{1,2}[-./월月] ?\d{1,4}`, // 2025-03-14, 14.3.25
	`\d{1,2}\.?[ -]\pL{3,}\.?[ -]\d{2,4}`,     // 14 Mar 2025
	`\pL{3,}\.? \d{1,2}, \d{4}`,               // March 14, 2025
	`[34]\d{4}(\.\d+)?$`,                      // a spreadsheet's serial number
}, "|") + `)`)

// classifyValue treats a date as valueYes, as in a column "Unsubscribed at", and MySQL's zero date as valueNo.
func (s *synonyms) classifyValue(value string) valueClass {
	if value == "" {
		return valueEmpty
	}
	if class, found := s.values[normalizeValue(value)]; found {
		return class
	}
	switch {
	case strings.HasPrefix(value, "0000-00-00"):
		return valueNo
	case datePattern.MatchString(value):
		return valueYes
	}
	return ""
}

// rowAction is the operation that a row requests. If its columns conflict, the greatest action applies.
type rowAction int

const (
	actionSubscribe rowAction = iota
	actionSkip
	actionDisable
	actionUnsubscribe
)

// isConsentField reports whether field decides a row's action. A file may have several columns of such a field.
func isConsentField(field importField) bool {
	return field == fieldStatus || field == fieldConsent || field == fieldUnsubscribed || field == fieldBounced
}

// chooseAction returns the action that a value of class requests, and whether class is valid in field.
func chooseAction(field importField, class valueClass) (action rowAction, recognized bool) {
	switch class {
	case valueUnsubscribed:
		return actionUnsubscribe, true
	case valueDisabled:
		return actionDisable, true
	case valueNotSubscribed:
		return actionSkip, true
	case valueSubscribed:
		return actionSubscribe, field == fieldStatus || field == fieldConsent
	case valueEmpty, valueNo:
		if field == fieldConsent {
			return actionSkip, true
		}
		// Platforms number their statuses differently, so 0 and 1 are invalid in a status column.
		return actionSubscribe, class == valueEmpty || field != fieldStatus
	case valueYes:
		switch field {
		case fieldConsent:
			return actionSubscribe, true
		case fieldUnsubscribed:
			return actionUnsubscribe, true
		case fieldBounced:
			return actionDisable, true
		}
	}
	return actionSkip, false
}

// getInvalidValueCode returns the code whose message lists the values that the consent field accepts.
func getInvalidValueCode(field importField) validation.Code {
	switch field {
	case fieldStatus:
		return validation.CodeSubscriptionStatusCellInvalid
	case fieldConsent:
		return validation.CodeSubscriptionConsentCellInvalid
	}
	return validation.CodeSubscriptionFlagCellInvalid
}

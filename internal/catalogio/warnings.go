package catalogio

import (
	"strconv"

	"aftersave/internal/validation"
)

// warningList collects the warnings of a file. A warning that applies to many rows is reported once, with a count.
type warningList struct {
	fileWarnings []string
	rowWarnings  []rowWarning
}

type rowWarning struct {
	warning  *validation.Error
	firstRow int
	rowCount int
}

func (l *warningList) addFileWarning(code validation.Code, args validation.Args) {
	l.fileWarnings = append(l.fileWarnings, validation.New(code, args).Error())
}

// addRowWarning counts r under code. Only the args of the first call with that code are kept.
func (l *warningList) addRowWarning(r *row, code validation.Code, args validation.Args) {
	for i := range l.rowWarnings {
		if l.rowWarnings[i].warning.Code == code {
			l.rowWarnings[i].rowCount++
			return
		}
	}
	warning := validation.New(code, args)
	l.rowWarnings = append(l.rowWarnings, rowWarning{warning: warning, firstRow: r.number, rowCount: 1})
}

// formatMessages returns the English text of all warnings. The result is never nil.
func (l *warningList) formatMessages() []string {
	messages := append([]string{}, l.fileWarnings...)
	for _, entry := range l.rowWarnings {
		messages = append(messages, entry.formatMessage())
	}
	return messages
}

func (w rowWarning) formatMessage() string {
	code := validation.CodeWarningInOneRow
	if w.rowCount > 1 {
		code = validation.CodeWarningInSeveralRows
	}
	return validation.New(code, validation.Args{"Cause": w.warning, "Row": w.firstRow, "Count": w.rowCount - 1}).Error()
}

// truncateText returns text if it has at most maxRunes runes, and otherwise its first maxRunes and an ellipsis.
func truncateText(text string, maxRunes int) string {
	runeCount := 0
	for offset := range text {
		if runeCount == maxRunes {
			return text[:offset] + "…"
		}
		runeCount++
	}
	return text
}

// quoteValue formats a cell as the Value argument of a message, truncated to maxRunes.
func quoteValue(cell string, maxRunes int) string { return strconv.Quote(truncateText(cell, maxRunes)) }

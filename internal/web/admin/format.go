package admin

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"aftersave/internal/database"
	"aftersave/latency"
)

// formatInteger adds thousands separators to a signed integer of any type, or to the one that a pointer refers to.
func formatInteger(integer any) string {
	return humanize.Comma(reflect.Indirect(reflect.ValueOf(integer)).Int())
}

// formatPrice adds thousands separators to the integer part of amount, and keeps its fraction unchanged.
func formatPrice(amount string) string {
	integerPart, _, _ := strings.Cut(amount, ".")
	integer, err := strconv.ParseInt(integerPart, 10, 64)
	if err != nil {
		return amount
	}
	return humanize.Comma(integer) + amount[len(integerPart):]
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// formatRounded rounds value to one decimal if it is less than 10, and to an integer otherwise.
func formatRounded(value float64) string {
	if value < 10 {
		return humanize.Ftoa(math.Round(10*value) / 10)
	}
	return humanize.Ftoa(math.Round(value))
}

// formatDuration formats milliseconds in ms, seconds, minutes, hours or days, depending on its magnitude.
func (l *language) formatDuration(milliseconds float64) string {
	seconds := milliseconds / 1000
	switch {
	case milliseconds > 0 && milliseconds < 0.05:
		return "< 0.1 ms"
	case milliseconds < 999.5:
		return formatRounded(milliseconds) + " ms"
	case seconds < 120:
		return l.Translate("%s s", formatRounded(seconds))
	case seconds < 120*60:
		return l.Translate("%s min", formatRounded(seconds/60))
	case seconds < 48*3600:
		return l.Translate("%s h", formatRounded(seconds/3600))
	default:
		return l.Translate("%s days", formatRounded(seconds/86400))
	}
}

// newRelativeTimeFormatter returns a function that formats a time relative to the clock of db. Relative times do not
// depend on the browser's time zone.
func (l *language) newRelativeTimeFormatter(db *database.DB) func(database.Time) string {
	return func(timestamp database.Time) string {
		elapsed := db.Now().Sub(timestamp)
		switch {
		case elapsed < 0:
			return l.Translate("in %s", l.formatDuration(latency.ConvertToMilliseconds(-elapsed)))
		case elapsed < time.Minute:
			return l.Translate("just now")
		case elapsed < time.Hour:
			return l.Translate("%s ago", l.Translate("%s min", formatInteger(elapsed/time.Minute)))
		case elapsed < 48*time.Hour:
			return l.Translate("%s ago", l.Translate("%s h", formatInteger(elapsed/time.Hour)))
		default:
			return l.Translate("%s ago", l.Translate("%s days", formatInteger(elapsed/(24*time.Hour))))
		}
	}
}

// textSpan is a substring that is rendered as plain text or as a code element.
type textSpan struct {
	Text   string
	IsCode bool
}

// splitCodeSpans splits sentence at backticks, and marks the spans between each pair as code.
func splitCodeSpans(sentence string) []textSpan {
	var spans []textSpan
	for i, text := range strings.Split(sentence, "`") {
		spans = append(spans, textSpan{Text: text, IsCode: i%2 == 1})
	}
	return spans
}

// inputField is the data of the templates "field" and "field-error".
type inputField struct{ Name, Label, Value, Error, Hint string }

func newInputField(page *pageContext, name, label, value string, hint ...string) inputField {
	return inputField{Name: name, Label: label, Value: value, Error: page.Errors[name], Hint: cmp.Or(hint...)}
}

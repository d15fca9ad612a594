package catalogio

import (
	"strings"
	"time"
)

// parsedTime is one interpretation of a cell.
type parsedTime struct {
	time.Time
	// isWholeDay is set for a date without a time zone whose time is absent or midnight.
	isWholeDay bool
}

// getEnd returns the end of the day for a date, which is therefore inclusive.
func (t parsedTime) getEnd() time.Time {
	if t.isWholeDay {
		return t.AddDate(0, 0, 1)
	}
	return t.Time
}

// parseTimes returns the distinct interpretations of cell. One without a time zone is in location.
func parseTimes(cell string, location *time.Location) []parsedTime {
	zonedLayouts := []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04:05Z0700",
		"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z0700",
	}
	for _, layout := range zonedLayouts {
		if parsed, err := time.Parse(layout, cell); err == nil {
			return []parsedTime{{Time: parsed}}
		}
	}
	dateLayouts := []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2006. 1. 2", "1/2/2006", "2/1/2006", "1/2/06", "2/1/06", "2.1.2006",
		"2.1.06", "2 Jan 2006",
	}
	timeLayouts := []string{"", " 15:04:05", " 15:04", "T15:04:05", "T15:04", " 3:04 PM", " 3:04:05 PM"}
	var times []parsedTime
	for _, dateLayout := range dateLayouts {
		for _, timeLayout := range timeLayouts {
			parsed, err := time.ParseInLocation(dateLayout+timeLayout, cell, location)
			if err != nil || len(times) > 0 && parsed.Equal(times[0].Time) {
				continue
			}
			hour, minute, second := parsed.Clock()
			times = append(times, parsedTime{Time: parsed, isWholeDay: hour+minute+second == 0})
		}
		if len(times) > 0 && strings.HasPrefix(dateLayout, "2006") {
			break
		}
	}
	return times
}

// formatTime returns the text that package product gives a time.
func formatTime(instant time.Time) string {
	return instant.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)
}

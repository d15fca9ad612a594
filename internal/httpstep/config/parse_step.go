package config

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"aftersave/internal/outbound"
)

const (
	defaultTimeout = 30 * time.Second
	maxTimeout     = time.Hour
	maxConcurrency = 4096
)

var rateLimitPattern = regexp.MustCompile(`^\s*([1-9]\d{0,8})\s*/\s*([\d.]*)([a-z]+)\s*$`)

// parseStep reads the keys that all steps have.
func parseStep(t *table, reservedNames, earlierNames []string) Step {
	// A step's duration is logged as NAME_ms, and these fields already exist.
	loggedDurations := []string{"delay", "run", "total", "wait"}
	return Step{
		Name:         parseName(t, slices.Concat(reservedNames, loggedDurations), earlierNames),
		URL:          parseURL(t),
		Headers:      parseHeaders(t.getTable("headers")),
		Timeout:      cmp.Or(t.getDuration("timeout", maxTimeout), defaultTimeout),
		Concurrency:  parseConcurrency(t),
		CallInterval: parseRateLimit(t),
	}
}

func parseURL(t *table) string {
	url := t.getString("url")
	if !t.hasKey("url") {
		t.reportError("url", "is required")
	}
	if outbound.ParseHost(url) == "" {
		t.reportError("url", "must be a full http or https URL, such as https://shop.example/hooks/purge")
	}
	return url
}

func parseHeaders(t *table) http.Header {
	reservedNames := []string{
		"Content-Length", "Content-Type", "Transfer-Encoding", "Webhook-Id", "Webhook-Signature", "Webhook-Timestamp",
	}
	headers := http.Header{}
	for _, name := range t.listKeys() {
		value := t.getString(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			t.reportError(name, "is not a valid header name")
		case !httpguts.ValidHeaderFieldValue(value):
			t.reportError(name, "has a line break or another control character")
		case slices.Contains(reservedNames, http.CanonicalHeaderKey(name)):
			t.reportError(name, "aftersave sets this header itself")
		}
		headers.Add(name, value)
	}
	return headers
}

func parseConcurrency(t *table) int {
	expected := "an integer from 1 to " + strconv.Itoa(maxConcurrency) + ", without quotes"
	concurrency := t.getValue[int64]("concurrency", expected)
	if t.hasKey("concurrency") && (concurrency < 1 || concurrency > maxConcurrency) {
		t.reportError("concurrency", "must be %s", expected)
	}
	return int(concurrency)
}

// parseRateLimit returns the time between two calls at the rate limit in t, or 0 if there is none.
func parseRateLimit(t *table) time.Duration {
	const expected = `a number of calls for each period, such as "10/s", "600/m" or "100/15m"`
	text := t.expandVariables("rate_limit", t.getValue[string]("rate_limit", expected))
	if !t.hasKey("rate_limit") {
		return 0
	}
	match := rateLimitPattern.FindStringSubmatch(text)
	if match == nil {
		t.reportError("rate_limit", "must be %s", expected)
		return 0
	}
	callCount, _ := strconv.Atoi(match[1]) // The pattern admits only valid numbers.
	units := strings.NewReplacer("second", "s", "sec", "s", "minute", "m", "min", "m", "hour", "h")
	period, err := time.ParseDuration(cmp.Or(match[2], "1") + units.Replace(match[3]))
	if err != nil || period <= 0 {
		t.reportError("rate_limit", "must be %s", expected)
	}
	return period / time.Duration(callCount)
}

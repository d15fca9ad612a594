package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// document collects the errors of one file.
type document struct {
	path        string
	environment Environment
	lines       lineIndex
	errors      []lineError
}

type lineError struct {
	keyPath string
	line    int
	message string
}

func (d *document) joinErrors() error {
	slices.SortStableFunc(d.errors, func(a, b lineError) int { return cmp.Compare(a.line, b.line) })
	errs := make([]error, len(d.errors))
	for i, err := range d.errors {
		errs[i] = fmt.Errorf("%s line %d: %s", d.path, err.line, err.message)
	}
	return errors.Join(errs...)
}

// table reads the values of one TOML table. A getter reports an invalid value to the document, and returns
// the zero value for it and for a missing key.
type table struct {
	*document
	keyPath string
	values  map[string]any
	// knownKeys holds the keys that a getter has been called with.
	knownKeys []string
}

// reportError records an error about key, unless it already has one, which is then the cause of this one.
func (t *table) reportError(key, format string, args ...any) {
	keyPath := t.keyPath + "/" + key
	if slices.ContainsFunc(t.errors, func(err lineError) bool { return err.keyPath == keyPath }) {
		return
	}
	message := key + ": " + fmt.Sprintf(format, args...)
	t.errors = append(t.errors, lineError{keyPath: keyPath, line: t.lines.findLine(keyPath), message: message})
}

// reportUnknownKeys must be called after all getters.
func (t *table) reportUnknownKeys() {
	for _, key := range t.listKeys() {
		if !slices.Contains(t.knownKeys, key) {
			t.reportError(key, "unknown key; the keys here are %s", strings.Join(t.knownKeys, ", "))
		}
	}
}

func (t *table) listKeys() []string { return slices.Sorted(maps.Keys(t.values)) }

func (t *table) hasKey(key string) bool { return t.values[key] != nil }

// getValue returns the value of key. The expected parameter describes a valid value, for the error message.
func (t *table) getValue[T any](key, expected string) T {
	t.knownKeys = append(t.knownKeys, key)
	value, hasType := t.values[key].(T)
	if t.hasKey(key) && !hasType {
		t.reportError(key, "must be %s", expected)
	}
	return value
}

// getList returns the elements of the array at key. A single value counts as an array of one.
func (t *table) getList[T any](key, expected string) []T {
	value := t.getValue[any](key, expected)
	elements, isArray := value.([]any)
	if value != nil && !isArray {
		elements = []any{value}
	}
	list := make([]T, len(elements))
	for i, element := range elements {
		var hasType bool
		list[i], hasType = element.(T)
		if !hasType {
			t.reportError(key, "must be %s", expected)
			return nil
		}
	}
	return list
}

func (t *table) getString(key string) string {
	return t.expandVariables(key, t.getValue[string](key, "a string in quotes"))
}

func (t *table) getStrings(key string) []string {
	texts := t.getList[string](key, "a list of strings")
	for i, text := range texts {
		texts[i] = t.expandVariables(key, text)
	}
	return texts
}

// getChoice returns the value of key, which must be one of choices.
func (t *table) getChoice(key string, choices ...string) string {
	choice := t.getString(key)
	if t.hasKey(key) && !slices.Contains(choices, choice) {
		t.reportError(key, "is %q, but must be one of: %s", t.values[key], strings.Join(choices, ", "))
	}
	return choice
}

// getDuration returns the value of key, which must be positive and at most limit.
func (t *table) getDuration(key string, limit time.Duration) time.Duration {
	expected := fmt.Sprintf(`a duration with its unit, such as "30s", above 0 and at most %vh`, limit.Hours())
	duration, err := time.ParseDuration(t.expandVariables(key, t.getValue[string](key, expected)))
	if t.hasKey(key) && (err != nil || duration <= 0 || duration > limit) {
		t.reportError(key, "must be %s", expected)
	}
	return duration
}

func (t *table) getTable(key string) *table {
	values := t.getValue[map[string]any](key, `a table, such as { Name = "value" }`)
	return &table{document: t.document, keyPath: t.keyPath + "/" + key, values: values}
}

// getTables returns the elements of the array of tables at key, of which there may be maxCount.
func (t *table) getTables(key string, maxCount int) []*table {
	var tables []*table
	for i, values := range t.getList[map[string]any](key, "a list of tables") {
		keyPath := t.keyPath + "/" + key
		if _, isArray := t.values[key].([]any); isArray {
			keyPath = buildElementPath(keyPath, i)
		}
		tables = append(tables, &table{document: t.document, keyPath: keyPath, values: values})
	}
	if len(tables) > maxCount {
		t.reportError(key, "there are %d; the limit is %d", len(tables), maxCount)
		return nil
	}
	return tables
}

var variablePattern = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*\})?`)

// expandVariables replaces each ${NAME} in text, the value of key, and each $${ with ${.
func (t *table) expandVariables(key, text string) string {
	return variablePattern.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$${" {
			return "${"
		}
		name := strings.Trim(reference, "${}")
		if name == "" {
			t.reportError(key, "has a ${ that does not start a reference such as ${NAME}; write $${ for the text ${")
			return ""
		}
		// A value from a secret file often ends in a newline.
		value := strings.TrimSpace(t.environment.GetVariable(name))
		if value == "" {
			t.reportError(key, "the environment variable %s is not set, or is empty", name)
		}
		return value
	})
}

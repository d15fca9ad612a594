package admin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"unicode"
	"unicode/utf8"

	"aftersave/internal/validation"
)

// language holds one file of locales/, and the templates whose functions translate with it.
type language struct {
	// Code is the BCP 47 tag.
	Code string `json:"-"`
	// Texts maps each English text of the pages to its translation.
	Texts map[string]string `json:"texts"`
	// Labels maps a group, such as "state", and an identifier, such as "failed", to its display name.
	Labels map[string]map[string]string `json:"labels"`
	// Subjects maps the first word of an error message that has no subject ("is required") to the subject to add.
	Subjects map[string]string `json:"subjects"`
	// Replacements maps phrases of error messages that refer to flags or the API to their equivalents in the pages.
	Replacements map[string]string `json:"replacements"`

	templates *template.Template
}

// loadLanguage panics if an embedded file is malformed, which the tests of this package detect.
func (s *Site) loadLanguage(code string) *language {
	loaded := &language{Code: code}
	filename := "locales/" + code + ".json"
	content, _ := embeddedFiles.ReadFile(filename)
	if err := json.Unmarshal(content, loaded); err != nil {
		panic(fmt.Errorf("parse %s: %w", filename, err))
	}
	templates := template.New(code).Option("missingkey=zero").Funcs(s.buildTemplateFuncs(loaded))
	loaded.templates = template.Must(templates.ParseFS(embeddedFiles, "templates/*.html"))
	return loaded
}

func (s *Site) buildTemplateFuncs(locale *language) template.FuncMap {
	return template.FuncMap{
		"t":              locale.Translate,
		"plural":         locale.translatePlural,
		"label":          locale.getLabel,
		"localizeError":  locale.localizeError,
		"localizeStored": locale.localizeStored,
		"duration":       locale.formatDuration,
		"relativeTime":   locale.newRelativeTimeFormatter(s.services.DB),
		"number":         formatInteger,
		"price":          formatPrice,
		"percent":        formatPercent,
		"splitCodeSpans": splitCodeSpans,
		"asset":          s.assets.buildPath,
		"field":          newInputField,
		"list":           func(items ...string) []string { return items },
	}
}

// Translate returns the translation of english, or english if it has none. With args, it is a fmt.Sprintf format.
func (l *language) Translate(english string, args ...any) string {
	text := cmp.Or(l.Texts[english], english)
	if len(args) == 0 {
		return text
	}
	return fmt.Sprintf(text, args...)
}

// translatePlural formats count with the format singular or plural. Korean has no singular form, so only plural is
// translated.
func (l *language) translatePlural(count any, singular, plural string) string {
	formattedCount := formatInteger(count)
	if formattedCount == "1" && l.Texts[plural] == "" {
		return l.Translate(singular, formattedCount)
	}
	return l.Translate(plural, formattedCount)
}

// getLabel returns the display name of identifier, or identifier itself if group does not list it.
func (l *language) getLabel(group string, identifier any) string {
	name := fmt.Sprint(identifier)
	return cmp.Or(l.Labels[group][name], name)
}

// localizeError returns the message of err as a sentence in this language.
func (l *language) localizeError(err error) string {
	return l.formatSentence(validation.LocalizeError(err, l.Code))
}

// localizeStored returns a stored English error message as a sentence in this language. A message that is not in
// the catalogue stays in English.
func (l *language) localizeStored(message string) string {
	return l.formatSentence(validation.LocalizeStored(message, l.Code))
}

// formatSentence applies Replacements and Subjects to a localized error message, and capitalizes it.
func (l *language) formatSentence(message string) string {
	for phrase, replacement := range l.Replacements {
		message = strings.ReplaceAll(message, phrase, replacement)
	}
	firstWord, _, _ := strings.Cut(message, " ")
	if subject, needsSubject := l.Subjects[firstWord]; needsSubject {
		return subject + " " + message
	}
	firstRune, size := utf8.DecodeRuneInString(message)
	if !unicode.IsLower(firstRune) {
		return message
	}
	return string(unicode.ToUpper(firstRune)) + message[size:]
}

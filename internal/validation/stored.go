package validation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nicksnyder/go-i18n/v2/i18n"
)

// messageTemplate is an English message, split at its placeholders. It has one more literal than argument names.
type messageTemplate struct {
	code          Code
	literals      []string
	argumentNames []string
}

// addEnglishTemplates keeps the templates sorted by the length of their literal text, longest first.
func (c *catalog) addEnglishTemplates(messages []*i18n.Message) {
	for _, message := range messages {
		parts := strings.Split(message.Other, "{{.")
		template := messageTemplate{code: Code(message.ID), literals: []string{parts[0]}}
		for _, part := range parts[1:] {
			name, literal, _ := strings.Cut(part, "}}")
			template.argumentNames = append(template.argumentNames, name)
			template.literals = append(template.literals, literal)
		}
		if template.countLiteralBytes() > 0 {
			c.englishTemplates = append(c.englishTemplates, template)
		}
	}
	slices.SortFunc(c.englishTemplates, func(a, b messageTemplate) int {
		return cmp.Or(cmp.Compare(b.countLiteralBytes(), a.countLiteralBytes()), cmp.Compare(a.code, b.code))
	})
}

func (t messageTemplate) countLiteralBytes() int { return len(strings.Join(t.literals, "")) }

// parseArgs returns the arguments with which t renders as text, if there are any.
func (t messageTemplate) parseArgs(text string) (args map[string]string, matches bool) {
	rest, matches := strings.CutPrefix(text, t.literals[0])
	args = map[string]string{}
	for i, name := range t.argumentNames {
		if !matches {
			return nil, false
		}
		literal := t.literals[i+1]
		if i == len(t.argumentNames)-1 {
			args[name], matches = strings.CutSuffix(rest, literal)
			return args, matches
		}
		args[name], rest, matches = strings.Cut(rest, literal)
	}
	return args, matches && rest == ""
}

// LocalizeStored localizes a message that was stored in English, such as the error of an image or a delivery,
// by finding the code and arguments that rendered it. An argument named Cause is localized too. Text that is
// not in the catalogue, such as the name of an operation before a colon, is returned unchanged.
func LocalizeStored(text, languageTag string) string {
	if languageTag == English {
		return text
	}
	for _, template := range getCatalog().englishTemplates {
		values, matches := template.parseArgs(text)
		if !matches {
			continue
		}
		args := Args{}
		for name, value := range values {
			if name == "Cause" {
				value = LocalizeStored(value, languageTag)
			}
			args[name] = value
		}
		return New(template.code, args).Localize(languageTag)
	}
	operation, cause, hasCause := strings.Cut(text, ": ")
	if !hasCause {
		return text
	}
	return operation + ": " + LocalizeStored(cause, languageTag)
}

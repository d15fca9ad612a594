// Package text tokenizes and matches text for search, keyword subscriptions and suggestions. It does no I/O.
package text

import (
	"iter"
	"unicode/utf8"
)

// Fields is the searchable text of a product.
type Fields struct {
	Name, SKU string
	// OtherNames rank as the name does. They are the brand, the group's name and the translations.
	OtherNames []string
	// Keywords are the category paths, tags and option values.
	Keywords []string
	// Descriptions may be HTML.
	Descriptions []string
}

func (f Fields) listNames() []string { return append([]string{f.Name, f.SKU}, f.OtherNames...) }

// Document is the normalized and tokenized text of a product.
type Document struct{ tokenStream }

// AnalyseFields normalizes and tokenizes fields.
func AnalyseFields(fields Fields) Document {
	var document Document
	for _, line := range append(fields.listNames(), fields.Keywords...) {
		document.appendField(normalizeText(line))
	}
	for _, description := range fields.Descriptions {
		document.appendField(normalizeText(extractVisibleText(description)))
	}
	return document
}

// MaxTokenBytes is the length of the longest token.
const MaxTokenBytes = 6

// IterateTokens yields, with duplicates, the token of every Query that could match d. Each word yields at most
// MaxTokenBytes tokens.
func (d Document) IterateTokens() iter.Seq[string] {
	return func(yield func(string) bool) {
		text := string(d.text)
		for start, isBoundary := range d.isBoundary {
			for end := start + 1; isBoundary && end <= start+MaxTokenBytes && text[end-1] != fieldTerminator; end++ {
				if utf8.RuneStart(text[end]) && !yield(text[start:end]) {
					return
				}
			}
		}
	}
}

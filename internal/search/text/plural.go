package text

import "strings"

// suffixRule pairs a singular suffix with its plural. At least minStemLength letters must precede the suffix.
type suffixRule struct {
	singular, plural string
	minStemLength    int
}

// ListInflections returns the word text and its possible singular or plural forms. A form that is not an English
// word, such as "boxe" for "boxes", is harmless, because no document contains it.
func ListInflections(text string) []string {
	forms := []string{text}
	letterCount := len(text) - len(strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz"))
	replaceSuffix := func(from, to string, minStemLength int) {
		if strings.HasSuffix(text, from) && letterCount-len(from) >= minStemLength {
			forms = append(forms, strings.TrimSuffix(text, from)+to)
		}
	}
	// A suffix of "ss" is not a plural: "brass" must not match "bras".
	if !strings.HasSuffix(text, "s") {
		replaceSuffix("", "s", 2)
	} else if !strings.HasSuffix(text, "ss") {
		replaceSuffix("s", "", 2)
	}
	for _, rule := range [...]suffixRule{
		{singular: "s", plural: "ses", minStemLength: 2},
		{singular: "x", plural: "xes", minStemLength: 2},
		{singular: "z", plural: "zes", minStemLength: 2},
		{singular: "ch", plural: "ches", minStemLength: 2},
		{singular: "sh", plural: "shes", minStemLength: 2},
		{singular: "o", plural: "oes", minStemLength: 3},
		{singular: "y", plural: "ies", minStemLength: 2},
		{singular: "ys", plural: "ies", minStemLength: 2},
		{singular: "lf", plural: "lves", minStemLength: 1},
		{singular: "arf", plural: "arves", minStemLength: 1},
		{singular: "eaf", plural: "eaves", minStemLength: 1},
		{singular: "oaf", plural: "oaves", minStemLength: 1},
		{singular: "ife", plural: "ives", minStemLength: 1},
		{singular: "man", plural: "men"},
		{singular: "child", plural: "children"},
		{singular: "foot", plural: "feet"},
		{singular: "tooth", plural: "teeth"},
		{singular: "mouse", plural: "mice"},
	} {
		replaceSuffix(rule.singular, rule.plural, rule.minStemLength)
		replaceSuffix(rule.plural, rule.singular, rule.minStemLength)
	}
	return forms
}

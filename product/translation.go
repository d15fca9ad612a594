package product

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"aftersave/internal/validation"
)

// maxLanguageTagLength is the length that RFC 5646 asks implementations to support.
const maxLanguageTagLength = 35

// Translation holds a product's texts in one language. An empty text means that the original applies.
type Translation struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	GroupName   string `json:"group_name,omitempty"`
}

// Translate returns a copy of p with each text that has a translation for languageTag replaced by it.
// A text that "en-US" lacks comes from "en".
func (p *Product) Translate(languageTag string) Product {
	translated := *p
	if len(p.Translations) == 0 {
		return translated
	}
	canonicalTag, _ := canonicalizeLanguageTag(languageTag)
	baseTag, _, _ := strings.Cut(canonicalTag, "-")
	exact := p.Translations[canonicalTag]
	base := p.Translations[baseTag]
	translated.Name = cmp.Or(exact.Name, base.Name, p.Name)
	translated.Description = cmp.Or(exact.Description, base.Description, p.Description)
	translated.GroupName = cmp.Or(exact.GroupName, base.GroupName, p.GroupName)
	return translated
}

// canonicalizeLanguageTag returns the BCP 47 form of text: "en_us" becomes "en-US".
func canonicalizeLanguageTag(text string) (canonicalTag string, isValid bool) {
	if len(text) > maxLanguageTagLength {
		return "", false
	}
	tag, err := language.Parse(strings.TrimSpace(text))
	if err != nil || tag == language.Und {
		return "", false
	}
	return tag.String(), true
}

func countTranslationBytes(translations map[string]Translation) int {
	size := 0
	for _, translation := range translations {
		size += len(translation.Name) + len(translation.Description) + len(translation.GroupName)
	}
	return size
}

func parseTranslation(value json.RawMessage) (Translation, error) {
	texts, err := parseJSONMap(string(value), parseOptionValue)
	translation := Translation{Name: texts["name"], Description: texts["description"], GroupName: texts["group_name"]}
	delete(texts, "name")
	delete(texts, "description")
	delete(texts, "group_name")
	if err != nil || len(texts) > 0 {
		return Translation{}, validation.New(validation.CodeInvalidTranslation, nil)
	}
	return translation, nil
}

func (v *validator) normalizeTranslations(field string, translations map[string]Translation) map[string]Translation {
	if !v.validateCount(field, len(translations), MaxTranslations) {
		return nil
	}
	if countTranslationBytes(translations) > MaxTextBytes {
		v.fieldErrors.Add(field, validation.CodeProductTextTooLong, nil)
		return nil
	}
	normalized := map[string]Translation{}
	for _, key := range slices.Sorted(maps.Keys(translations)) {
		tag, isValid := canonicalizeLanguageTag(key)
		if !isValid {
			args := validation.Args{"Value": fmt.Sprintf("%.40q", key)}
			v.fieldErrors.Add(field, validation.CodeInvalidLanguageTag, args)
			continue
		}
		prefix := field + "." + tag + "."
		v.addMember(field, normalized, tag, Translation{
			Name:        v.normalizeLabel(prefix+"name", translations[key].Name),
			Description: v.normalizeDescription(prefix+"description", translations[key].Description),
			GroupName:   v.normalizeLabel(prefix+"group_name", translations[key].GroupName),
		})
	}
	return convertEmptyMapToNil(normalized)
}

package memindex

import (
	"strings"

	"aftersave/internal/search/text"
)

// MaxSynonymWords is the number of words in the longest synonym.
const MaxSynonymWords = 4

// synonymTable maps a phrase, without its spaces, to the sets of synonyms that contain it.
type synonymTable map[string][]synonymSet

// synonymSet holds the words of each of some equivalent phrases.
type synonymSet [][]string

// SetSynonyms replaces the synonyms. Each element of sets lists phrases that find each other.
func (x *Index) SetSynonyms(sets [][]string) {
	table := synonymTable{}
	for _, phrases := range sets {
		set := make(synonymSet, len(phrases))
		for i, phrase := range phrases {
			for _, word := range text.ParseSearch(phrase).Words {
				set[i] = append(set[i], word.Text)
			}
			key := strings.Join(set[i], "")
			table[key] = append(table[key], set)
		}
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.synonyms = table
}

// findSynonyms returns the words of each phrase that is a synonym of phrase, or of its singular or plural.
func (t synonymTable) findSynonyms(phrase string) [][]string {
	var synonyms [][]string
	for _, form := range text.ListInflections(phrase) {
		for _, set := range t[form] {
			for _, words := range set {
				if strings.Join(words, "") != form {
					synonyms = append(synonyms, words)
				}
			}
		}
	}
	return synonyms
}

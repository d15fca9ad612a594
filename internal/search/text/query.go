package text

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxJoinedWords is the maximum number of query words that can match one document word, as "dish washer" matches
// "dishwasher".
const maxJoinedWords = 4

// Query is a parsed search query. It has no operators: every word must match.
type Query struct {
	words []string
	// clauses is sorted by Clause.From.
	clauses []Clause
}

// Clause matches the words in [From, To) if a document contains one of Forms: their concatenation, in the singular
// and the plural.
type Clause struct {
	From, To int
	Forms    []string
}

// ParseQuery splits text into words at spaces and punctuation.
func ParseQuery(text string) Query {
	var words []string
	for _, word := range splitWords(normalizeText(text)) {
		words = append(words, strings.Join(splitTokens(word), ""))
	}
	return Query{words: words, clauses: listClauses(words)}
}

// listClauses returns a clause for each of words, and for each run of them that may be written as one word.
func listClauses(words []string) []Clause {
	var clauses []Clause
	for from := range words {
		joined := ""
		for to := from; to < min(from+maxJoinedWords, len(words)); to++ {
			if to > from && !canJoinWords(joined, words[to]) {
				break
			}
			joined += words[to]
			clauses = append(clauses, Clause{From: from, To: to + 1, Forms: ListInflections(joined)})
		}
	}
	return clauses
}

func splitWords(text string) []string {
	var words []string
	var word []rune
	for i, r := range text + " " {
		switch {
		case classifyRune(r) != classSeparator || r == '.' && isDecimalPoint(text, i):
			word = append(word, r)
		case isApostrophe(r) && len(word) > 0 && classifyRune(word[len(word)-1]) == classLetter:
			// An apostrophe after a letter is dropped without ending the word.
		case len(word) > 0:
			words = append(words, string(word))
			word = word[:0]
		}
	}
	return words
}

// canJoinWords reports whether the concatenation of left and right has no word boundary between them.
func canJoinWords(left, right string) bool {
	last, _ := utf8.DecodeLastRuneInString(left)
	first, _ := utf8.DecodeRuneInString(right)
	return classifyRune(last) == classifyRune(first) && classifyRune(first) != classUnigram
}

// IsEmpty reports whether the query has no words. An empty query matches no document.
func (q Query) IsEmpty() bool { return len(q.words) == 0 }

// Matches reports whether document contains every word of the query.
func (q Query) Matches(document Document) bool {
	covered := make([]bool, len(q.words)+1)
	covered[0] = !q.IsEmpty()
	for _, clause := range q.clauses {
		if covered[clause.From] && !covered[clause.To] {
			covered[clause.To] = slices.ContainsFunc(clause.Forms, document.containsForm)
		}
	}
	return covered[len(q.words)]
}

// SelectToken returns a token that every matching document has among its Tokens, or "" for an empty query.
// It is valid UTF-8 of at most MaxTokenBytes, to be compared byte for byte.
func (q Query) SelectToken() string {
	var best string
	for i, word := range q.words {
		if i > 0 && canJoinWords(q.words[i-1], word) {
			// This word may match in the middle of a document word, where no token starts.
			continue
		}
		token := word[:min(len(word), MaxTokenBytes)]
		for _, clause := range q.clauses {
			if clause.From != i {
				continue
			}
			for _, form := range clause.Forms {
				for !strings.HasPrefix(form, token) || !utf8.ValidString(token) {
					token = token[:len(token)-1]
				}
			}
		}
		if len(token) > len(best) {
			best = token
		}
	}
	return best
}

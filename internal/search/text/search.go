package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A search ignores the words after these limits, which bound its time.
const (
	// MaxSearchWords is the number of bits in the masks by which an index records the matched words.
	MaxSearchWords  = 32
	maxSearchTokens = 96
)

// Search is a query in the form that an index evaluates. Each string is lowercase, without spaces and punctuation.
type Search struct {
	Words   []Word
	Clauses []Clause
	// Pairs contains the concatenation of every two adjacent tokens, without duplicates.
	Pairs    []string
	NameHash uint32
}

// Word is one word of a Search.
type Word struct {
	Text   string
	Tokens []string
	// ChunkIndex is equal for words that no white space separates, such as those of "KT-204".
	ChunkIndex int
	// IsCode is true if the word, or another with its ChunkIndex, contains a digit. It may be a model number.
	IsCode bool
}

// ParseSearch splits query into words, as ParseQuery does.
func ParseSearch(query string) Search {
	query = replaceDecimalCommas(strings.ToValidUTF8(query, " "))
	respelledTokens := splitTokens(respellText(query))
	search := Search{Words: listSearchWords(query), NameHash: hashTokens(respelledTokens)}
	var words, tokens []string
	for _, word := range search.Words {
		words = append(words, word.Text)
		tokens = append(tokens, word.Tokens...)
	}
	search.Clauses = listClauses(words)
	search.Pairs = slices.Concat(JoinAdjacentTokens(tokens), JoinAdjacentTokens(limitTokens(respelledTokens, 0)))
	slices.Sort(search.Pairs)
	search.Pairs = slices.Compact(search.Pairs)
	return search
}

func listSearchWords(query string) []Word {
	var words []Word
	tokenCount := 0
	for chunkIndex, chunk := range strings.Fields(normalizeText(query)) {
		for _, word := range splitWords(chunk) {
			tokens := limitTokens(splitTokens(word), tokenCount)
			if len(tokens) == 0 || len(words) == MaxSearchWords {
				return words
			}
			tokenCount += len(tokens)
			words = append(words, Word{
				Text:       strings.Join(tokens, ""),
				Tokens:     tokens,
				ChunkIndex: chunkIndex,
				IsCode:     strings.ContainsFunc(chunk, unicode.IsDigit),
			})
		}
	}
	return words
}

// limitTokens returns as many of tokens as may follow usedCount others.
func limitTokens(tokens []string, usedCount int) []string {
	return tokens[:min(len(tokens), maxSearchTokens-usedCount)]
}

// JoinAdjacentTokens returns the concatenation of each of tokens with the next.
func JoinAdjacentTokens(tokens []string) []string {
	var pairs []string
	for i := 1; i < len(tokens); i++ {
		pairs = append(pairs, tokens[i-1]+tokens[i])
	}
	return pairs
}

// IsUnspaced reports whether the word contains a script, such as Hangul, in which compounds have no spaces.
func (w Word) IsUnspaced() bool {
	return strings.ContainsFunc(w.Text, func(r rune) bool { return classifyRune(r) == classUnigram })
}

// IsAlphabetic reports whether token, which is one token, consists of letters of a script that uses spaces.
func IsAlphabetic(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return classifyRune(first) == classLetter
}

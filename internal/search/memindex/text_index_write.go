package memindex

import (
	"math"
	"sync"

	"aftersave/internal/search/text"
)

// occurrence is one token of a document.
type occurrence struct {
	token   termID
	posting posting
	// isPaired is true if the token forms a pair with that of the previous occurrence.
	isPaired bool
}

// addTexts adds the text of documents, which have consecutive numbers from firstDoc. It works in passes, two of which
// run concurrently, because a starting process spends most of its time here.
func (x *textIndex) addTexts(firstDoc docNumber, documents []*Document) {
	x.occurrences = x.occurrences[:0]
	for i, d := range documents {
		doc := firstDoc + docNumber(i)
		// The first posting of a document is kept, so the fields are in descending rank.
		x.resolveTokens(d.Text.Names, newPosting(doc, rankName))
		x.resolveTokens(d.Text.Keywords, newPosting(doc, rankKeyword))
		x.resolveTokens(d.Text.Descriptions, newPosting(doc, rankDescription))
		x.skuText = append(x.skuText, d.Text.SKU...)
		x.skuEnds = append(x.skuEnds, uint32(len(x.skuText)))
		x.skuText = append(x.skuText, '\n')
	}
	var passes sync.WaitGroup
	passes.Go(x.addPairs)
	for _, o := range x.occurrences {
		x.tokens.addPosting(o.token, o.posting)
	}
	passes.Wait()
}

func (x *textIndex) resolveTokens(list text.TokenList, p posting) {
	occurrences := x.occurrences
	for token, isPaired := range list.IterateTokens() {
		var id termID
		if key, isShort := packToken(token); !isShort {
			id = x.addToken(token)
		} else if entry := x.tokenCache.getEntry(key); entry.key == key {
			id = entry.id
		} else {
			id = x.addToken(token)
			*entry = cacheEntry{key: key, id: id}
		}
		occurrences = append(occurrences, occurrence{token: id, posting: p, isPaired: isPaired})
	}
	x.occurrences = occurrences
}

func (x *textIndex) addToken(token string) termID {
	id, isNew := x.tokens.addTerm(token)
	if isNew {
		x.describeToken(id, token)
	}
	return id
}

func (x *textIndex) describeToken(id termID, token string) {
	bucket := &x.prefixesByFirstByte[token[0]]
	*bucket = append(*bucket, tokenPrefix{id: id, packed: packPrefix(token)})
	x.firstPairLinks = append(x.firstPairLinks, 0)
	if text.IsAlphabetic(token) {
		x.words = append(x.words, newWordSignature(id, token))
	}
}

func (x *textIndex) addPairs() {
	var previous termID
	for _, o := range x.occurrences {
		if o.isPaired {
			key := math.MaxUint64 - (uint64(previous)<<32 | uint64(o.token))
			entry := x.pairCache.getEntry(key)
			if entry.key != key {
				*entry = cacheEntry{key: key, id: x.addPair(previous, o.token)}
			}
			x.pairs.addPosting(entry.id, o.posting)
		}
		previous = o.token
	}
}

func (x *textIndex) addPair(left, right termID) termID {
	term := buildPairTerm(left, right)
	id, isNew := x.pairs.addTerm(string(term[:]))
	if isNew {
		x.nextPairLinks = append(x.nextPairLinks, x.firstPairLinks[left])
		x.firstPairLinks[left] = id + 1
	}
	return id
}

const termCacheBits = 14

// termCache is a direct-mapped cache of term ids. It fits in the processor's cache, and a dictionary does not.
type termCache [1 << termCacheBits]cacheEntry

// cacheEntry is unused if its key is 0.
type cacheEntry struct {
	key uint64
	id  termID
}

// getEntry returns the only entry that can hold key.
func (c *termCache) getEntry(key uint64) *cacheEntry {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &c[key*goldenRatio>>(64-termCacheBits)]
}

// packToken returns the bytes of a token that has at most eight as a number, which is distinct for each and not 0.
func packToken(token string) (key uint64, isShort bool) {
	if len(token) > 8 {
		return 0, false
	}
	for i := range len(token) {
		key = key<<8 | uint64(token[i])
	}
	return key, key != 0
}

package search

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"aftersave/internal/search/memindex"
	"aftersave/internal/search/prefixindex"
	"aftersave/internal/search/text"
	"aftersave/product"
)

// A key range is scanned in windows that grow by a factor of 4, until the page is full or the window size reaches
// maxWindowSize. The first window has baseWindowSize members more than the page size.
const (
	baseWindowSize = 48
	maxWindowSize  = 5000
)

// SuggestionRequest is the input of a search box.
type SuggestionRequest struct {
	Query string
	// Language selects the translation of the returned names. If it is empty, each is the name that matched.
	Language string
	// IsGrouped limits each group to its best match.
	IsGrouped bool
	Limit     int
}

// Suggestion is a product whose name completes the input of a search box.
type Suggestion struct {
	ID         int64   `json:"id"`
	ExternalID *string `json:"external_id"`
	Name       string  `json:"name"`
	GroupID    string  `json:"group_id,omitempty"`
	GroupName  string  `json:"group_name,omitempty"`
}

var errKeySetUnavailable = errors.New("the prefix index is unavailable")

// SuggestNames returns the published products whose names match request.Query, in any language. It orders them by
// text.MatchType, and then by descending popularity.
func (x *Index) SuggestNames(ctx context.Context, request SuggestionRequest) ([]Suggestion, error) {
	input := text.ParseInput(request.Query)
	ranges := input.ListRanges()
	if len(ranges) == 0 {
		return []Suggestion{}, nil
	}
	current, err := x.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	topRanking, err := x.getCachedRanking(ctx, current)
	if err != nil {
		return nil, err
	}
	s := suggester{
		index:   x,
		keySet:  x.getKeySet(current),
		input:   input,
		request: request,
		ranking: topRanking,
		checked: map[int64]checkResult{},
	}
	prefixes := make([]string, len(ranges))
	for i, keyRange := range ranges {
		prefixes[i] = keyRange.Prefix
	}
	isComplete, firstWindows := x.checkKeySet(ctx, current, prefixes, baseWindowSize+request.Limit)
	if isComplete {
		err = s.scanRanges(ctx, ranges, firstWindows)
	}
	if !isComplete || errors.Is(err, errKeySetUnavailable) {
		err = s.fallBackToSearch(ctx, ranges)
	}
	return s.buildSuggestions(), err
}

// suggester collects the suggestions of one request.
type suggester struct {
	index   *Index
	keySet  prefixindex.Set
	input   text.Input
	request SuggestionRequest
	ranking *ranking
	// checked contains the result for each product id that has been checked.
	checked map[int64]checkResult
	matches []nameMatch
}

// checkResult is the result of comparing a candidate with its product row. A deleted product has version 0.
type checkResult struct {
	version int64
	isMatch bool
}

// nameMatch is a product with the type of match between its name and the input.
type nameMatch struct {
	rankKey
	matchType  text.MatchType
	suggestion Suggestion
}

// compare orders by match type, and then by descending popularity.
func (m nameMatch) compare(other nameMatch) int {
	return cmp.Or(cmp.Compare(m.matchType, other.matchType), cmp.Compare(other.popularity, m.popularity))
}

// scanRanges scans each of ranges. If firstWindows is not nil, it contains the first window of each range.
func (s *suggester) scanRanges(ctx context.Context, ranges []text.Range, firstWindows [][]prefixindex.Member) error {
	for i, keyRange := range ranges {
		var firstWindow []prefixindex.Member
		if firstWindows != nil {
			firstWindow = firstWindows[i]
		}
		if err := s.scanRange(ctx, keyRange, firstWindow); err != nil {
			return err
		}
	}
	return nil
}

// scanRange checks the cached popular names and the members of keyRange. If firstWindow is nil, it reads that too.
func (s *suggester) scanRange(ctx context.Context, keyRange text.Range, firstWindow []prefixindex.Member) error {
	candidates := slices.Clone(s.ranking.findNameKeys(keyRange.Prefix))
	var after prefixindex.Member
	for size := baseWindowSize + s.request.Limit; size < maxWindowSize && !s.isPageFull(keyRange.MatchType); size *= 4 {
		members := firstWindow
		if after != "" || members == nil {
			var err error
			members, err = s.keySet.ScanPrefix(ctx, keyRange.Prefix, after, size)
			if err != nil {
				return errors.Join(errKeySetUnavailable, err)
			}
		}
		for _, member := range members {
			key, id, _ := member.Decode()
			candidates = append(candidates, nameKey{key: key, id: id})
			after = member
		}
		if err := s.checkCandidates(ctx, keyRange, candidates); err != nil {
			return err
		}
		s.pruneOutdatedMembers(ctx, members)
		if len(members) < size {
			break
		}
		candidates = nil
	}
	return nil
}

// isPageFull reports whether the matches that have matchType or a better one fill the page.
func (s *suggester) isPageFull(matchType text.MatchType) bool {
	isWorse := func(match nameMatch) bool { return match.matchType > matchType }
	return len(s.collapseGroups(slices.DeleteFunc(slices.Clone(s.matches), isWorse))) >= s.request.Limit
}

// collapseGroups keeps only the first of matches in each group, if the request is grouped. It modifies matches.
func (s *suggester) collapseGroups(matches []nameMatch) []nameMatch {
	if !s.request.IsGrouped {
		return matches
	}
	isListed := map[string]bool{}
	return slices.DeleteFunc(matches, func(match nameMatch) bool {
		groupID := match.suggestion.GroupID
		isDuplicate := groupID != "" && isListed[groupID]
		isListed[groupID] = true
		return isDuplicate
	})
}

// checkCandidates checks candidates of keyRange in batches, in their estimated result order, until the page is full.
func (s *suggester) checkCandidates(ctx context.Context, keyRange text.Range, candidates []nameKey) error {
	pending := s.estimateMatches(keyRange, candidates)
	batchSize := s.request.Limit
	if s.ranking.isTruncated() {
		// A candidate outside the cached ranking may be popular too, which only its product row shows.
		batchSize += baseWindowSize
	}
	for len(pending) > 0 && !s.isPageFull(keyRange.MatchType) {
		var ids []int64
		for ; len(pending) > 0 && len(ids) < batchSize; pending = pending[1:] {
			id := pending[0].id
			if _, isChecked := s.checked[id]; !isChecked {
				ids = append(ids, id)
				s.checked[id] = checkResult{}
			}
		}
		if err := s.checkProducts(ctx, ids); err != nil {
			return err
		}
		batchSize = min(4*batchSize, productBatchSize)
	}
	return nil
}

// estimateMatches returns candidates sorted by the match type that their keys imply, and by cached popularity.
func (s *suggester) estimateMatches(keyRange text.Range, candidates []nameKey) []nameMatch {
	estimates := make([]nameMatch, len(candidates))
	for i, candidate := range candidates {
		matchType := keyRange.MatchType
		if matchType == text.MatchNamePrefix && candidate.key == keyRange.Prefix {
			matchType = text.MatchExact
		}
		key := rankKey{popularity: s.ranking.popularityByID[candidate.id], id: candidate.id}
		estimates[i] = nameMatch{rankKey: key, matchType: matchType}
	}
	slices.SortStableFunc(estimates, nameMatch.compare)
	return estimates
}

// checkProducts reads the products with ids, and adds those that are published and match to s.matches.
func (s *suggester) checkProducts(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := s.index.catalog.ReadNames(ctx, ids)
	if err != nil {
		return err
	}
	for _, row := range rows {
		match := s.matchProduct(&row)
		isMatch := row.Visible() && match.matchType != text.MatchNone
		s.checked[row.ID] = checkResult{version: row.Version, isMatch: isMatch}
		if isMatch {
			s.matches = append(s.matches, match)
		}
	}
	return nil
}

// matchProduct returns the best match of the input with any name of p.
func (s *suggester) matchProduct(p *product.Product) nameMatch {
	match := nameMatch{rankKey: rankKey{popularity: p.Popularity, id: p.ID}, matchType: text.MatchNone}
	language := s.request.Language
	for _, candidate := range append([]string{""}, slices.Sorted(maps.Keys(p.Translations))...) {
		matchType := s.input.MatchName(text.ParseName(p.Translate(candidate).Name))
		if matchType < match.matchType {
			match.matchType = matchType
			language = cmp.Or(s.request.Language, candidate)
		}
	}
	translated := p.Translate(language)
	match.suggestion = Suggestion{ID: p.ID, Name: translated.Name, GroupID: p.GroupID, GroupName: translated.GroupName}
	if p.ExternalID != "" {
		match.suggestion.ExternalID = new(p.ExternalID)
	}
	return match
}

// pruneOutdatedMembers removes those members whose product was checked, does not match, and has another version.
// A crash or a delayed worker can leave such members in the set. It modifies members.
func (s *suggester) pruneOutdatedMembers(ctx context.Context, members []prefixindex.Member) {
	outdated := slices.DeleteFunc(members, func(member prefixindex.Member) bool {
		_, id, version := member.Decode()
		result, isChecked := s.checked[id]
		return !isChecked || result.isMatch || result.version == version
	})
	// The error is ignored, because outdated members do not affect results.
	_ = s.keySet.PruneMembers(ctx, outdated)
}

// fallBackToSearch finds suggestions without the prefix index, among the cached popular names and the results of a
// search. A search does not match a single letter, initial consonants or the other keyboard layout.
func (s *suggester) fallBackToSearch(ctx context.Context, ranges []text.Range) error {
	for _, keyRange := range ranges {
		if err := s.checkCandidates(ctx, keyRange, s.ranking.findNameKeys(keyRange.Prefix)); err != nil {
			return err
		}
	}
	page, err := s.index.FindProducts(ctx, Request{Text: &s.request.Query, Query: memindex.Query{
		Filter:    memindex.Filter{IncludePublished: true},
		IsGrouped: s.request.IsGrouped,
		Limit:     baseWindowSize + s.request.Limit,
	}})
	if err != nil {
		return err
	}
	return s.checkProducts(ctx, slices.DeleteFunc(page.ListIDs(), func(id int64) bool { return s.checked[id].isMatch }))
}

// buildSuggestions returns the page. It breaks ties by shorter name, and then by descending id.
func (s *suggester) buildSuggestions() []Suggestion {
	slices.SortFunc(s.matches, func(a, b nameMatch) int {
		lengthOrder := cmp.Compare(len(a.suggestion.Name), len(b.suggestion.Name))
		return cmp.Or(a.compare(b), lengthOrder, cmp.Compare(b.id, a.id))
	})
	matches := s.collapseGroups(s.matches)
	suggestions := make([]Suggestion, min(len(matches), s.request.Limit))
	for i := range suggestions {
		suggestions[i] = matches[i].suggestion
	}
	return suggestions
}

package search

import (
	"cmp"
	"context"
	"fmt"

	"aftersave/internal/search/memindex"
	"aftersave/internal/search/text"
	"aftersave/internal/validation"
)

// relevantViewAgeDays is the age at which a single view no longer increases a product's relevance.
const relevantViewAgeDays = 2 * halfLifeDays

// Request selects one page of a list or of search results.
type Request struct {
	// Text is nil for a list. A text without words matches nothing.
	Text *string
	// Cursor is the NextCursor of the previous page, or empty.
	Cursor string
	// FindProducts sets Search, After and BasePopularity. An empty Sort means by relevance, or newest first in a list.
	memindex.Query
}

// Page is the answer to a Request.
type Page struct {
	memindex.Result
	// NextCursor is empty on the last page.
	NextCursor string
}

// ListIDs returns the product id of each hit.
func (p *Page) ListIDs() []int64 {
	ids := make([]int64, len(p.Hits))
	for i, hit := range p.Hits {
		ids[i] = hit.ID
	}
	return ids
}

// FindProducts answers request from the in-memory index. The result reflects every save and every job that was
// committed before the call, on any process. It takes one round trip if nothing has changed since the previous call.
func (x *Index) FindProducts(ctx context.Context, request Request) (Page, error) {
	query := request.Query
	cursorErrorCode := validation.CodeInvalidProductCursor
	if request.Text != nil {
		query.Search = new(text.ParseSearch(*request.Text))
		query.Sort = cmp.Or(query.Sort, memindex.SortByRelevance)
		cursorErrorCode = validation.CodeInvalidSearchCursor
	}
	query.Sort = cmp.Or(query.Sort, memindex.SortByNewest)
	if request.Cursor != "" {
		after, err := parseCursor(query.Sort, request.Cursor)
		if err != nil {
			return Page{}, validation.Errors{validation.NewFieldError("cursor", cursorErrorCode, nil)}
		}
		query.After = &after
	}
	today := convertToDay(x.db.Now())
	query.BasePopularity = computePopularity([]interest{{Day: today - relevantViewAgeDays, Points: 1}}, today)

	memory, err := x.follower.getCurrentMemory(ctx)
	if err != nil {
		return Page{}, err
	}
	result, err := memory.FindProducts(ctx, &query)
	if err != nil {
		return Page{}, err
	}
	page := Page{Result: result}
	if result.Next != nil {
		page.NextCursor = formatCursor(query.Sort, *result.Next)
	}
	return page, nil
}

func formatCursor(sort memindex.Sort, p memindex.Position) string {
	return fmt.Sprintf("%s.%d.%d.%d.%d", sort, p.Match, p.Primary, p.Secondary, p.ID)
}

// parseCursor is the inverse of formatCursor.
func parseCursor(sort memindex.Sort, cursor string) (memindex.Position, error) {
	var p memindex.Position
	// The newline in the format rejects trailing text.
	_, err := fmt.Sscanf(cursor, string(sort)+".%d.%d.%d.%d\n", &p.Match, &p.Primary, &p.Secondary, &p.ID)
	return p, err
}

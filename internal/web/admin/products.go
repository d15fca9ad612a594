package admin

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"aftersave/internal/search"
	"aftersave/internal/search/memindex"
	"aftersave/internal/web/view"
	"aftersave/product"
)

const (
	// recentSaveAge is how long after a save a page polls at its highest rate.
	recentSaveAge = 10 * time.Second
	// typicalRecountDelay is how long after a save the category counts usually include it.
	typicalRecountDelay = 2 * time.Second
	// idleRefreshDelay keeps the list polling after processing has ended, because a separate job updates the
	// category counts.
	idleRefreshDelay = 5 * time.Second
)

// productList is the data of products.html.
type productList struct {
	Products []view.Product
	// Next is the cursor of the next page, or empty on the last page.
	Next string
	// SavedID is the product that was just saved, or 0.
	SavedID    int64
	Categories []categoryNode
	IsFiltered bool
}

func (s *Site) listProducts(page *pageContext) error {
	ids, nextCursor, err := s.findProductIDs(page)
	if err != nil {
		return err
	}
	savedID, _ := strconv.ParseInt(page.GetParameter("saved"), 10, 64)
	if savedID > 0 {
		// Show the saved product first, because it may belong on a later page.
		ids = slices.DeleteFunc(ids, func(id int64) bool { return id == savedID })
		ids = slices.Insert(ids, 0, savedID)
	}
	products, err := view.LoadWithoutText(page.ctx, s.services.Catalog, ids)
	if err != nil {
		return err
	}
	categories, err := s.services.Catalog.ListCategories(page.ctx)
	if err != nil {
		return err
	}
	if len(ids) > 0 {
		page.Refresh = refreshSchedule{
			URL:   page.BuildURL("shown", formatShownIDs(ids)),
			Delay: cmp.Or(s.chooseRefreshDelay(products...), idleRefreshDelay),
		}
	}
	hasParameter := func(name string) bool { return page.GetParameter(name) != "" }
	return page.renderTemplate(http.StatusOK, "products", productList{
		Products:   products,
		Next:       nextCursor,
		SavedID:    savedID,
		Categories: listVisibleCategories(categories, product.NormalizeCategoryPath(page.GetParameter("category"))),
		IsFiltered: slices.ContainsFunc([]string{"q", "category", "status", "cursor"}, hasParameter),
	})
}

func (s *Site) findProductIDs(page *pageContext) (ids []int64, nextCursor string, err error) {
	// A refresh requests the displayed rows by id, because newer products may have moved them to the next page.
	if page.GetParameter("shown") != "" {
		return parseShownIDs(page.GetParameter("shown")), "", nil
	}
	request := search.Request{Cursor: page.GetParameter("cursor"), Query: memindex.Query{
		Filter: memindex.Filter{
			IncludePublished: true,
			IncludeDrafts:    true,
			Labels:           search.BuildCategoryLabels(page.GetParameter("category")),
		},
		Limit: pageSize,
	}}
	if query := strings.TrimSpace(page.GetParameter("q")); query != "" {
		request.Text = &query
	} else {
		status := product.Status(page.GetParameter("status"))
		request.Filter.IncludePublished = status != product.Draft
		request.Filter.IncludeDrafts = status != product.Published
		request.Sort = memindex.Sort(page.GetParameter("sort"))
	}
	found, err := s.services.Index.FindProducts(page.ctx, request)
	return found.ListIDs(), found.NextCursor, err
}

// formatShownIDs returns the value of the query parameter shown: ids, separated by dots.
func formatShownIDs(ids []int64) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(id, 10)
	}
	return strings.Join(texts, ".")
}

// parseShownIDs skips malformed ids, and returns at most pageSize+1: one page and the saved product.
func parseShownIDs(parameter string) []int64 {
	var ids []int64
	for text := range strings.SplitSeq(parameter, ".") {
		id, err := strconv.ParseInt(text, 10, 64)
		if err == nil && len(ids) <= pageSize {
			ids = append(ids, id)
		}
	}
	return ids
}

// chooseRefreshDelay returns the polling interval for a page that shows products, or 0 if no change is expected.
// The browser polls because another process may run the jobs.
func (s *Site) chooseRefreshDelay(products ...view.Product) time.Duration {
	var delay time.Duration
	for _, shown := range products {
		age := s.services.DB.Now().Sub(shown.UpdatedAt)
		isProcessing := !shown.Processing.HasEnded()
		if isProcessing && age < recentSaveAge {
			return 250 * time.Millisecond
		}
		if isProcessing || age < typicalRecountDelay {
			delay = time.Second
		}
	}
	return delay
}

// loadProductNames returns the names of the products with ids, by id. It omits products that do not exist.
func (s *Site) loadProductNames(page *pageContext, ids []int64) (map[int64]string, error) {
	products, err := s.services.Catalog.LoadWithoutText(page.ctx, ids)
	if err != nil {
		return nil, err
	}
	namesByID := make(map[int64]string, len(products))
	for _, loaded := range products {
		namesByID[loaded.ID] = loaded.Name
	}
	return namesByID, nil
}

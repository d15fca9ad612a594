package product

import (
	"context"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// CategorySeparator separates the levels of a normalized category path.
const CategorySeparator = " > "

// Category is a category path with its counts of published products.
type Category struct {
	ID     int64  `json:"id" db:"id"`
	Path   string `json:"path" db:"path"`
	Direct int64  `json:"direct" db:"direct" doc:"Published products in this category itself."`
	Total  int64  `json:"total" db:"total" doc:"Published products in this category and its subcategories."`

	GroupCount int64 `json:"group_count" db:"group_count" doc:"Like total, but the variants of a group count once."`
}

// splitCategoryPath returns the non-empty levels of path, in NFC and with each run of white space as one space.
func splitCategoryPath(path string) []string {
	var levels []string
	for level := range strings.SplitSeq(norm.NFC.String(path), ">") {
		levels = appendNonZero(levels, strings.Join(strings.Fields(level), " "))
	}
	return levels
}

// NormalizeCategoryPath returns path in the form in which it is stored: "a>b" becomes "a > b".
func NormalizeCategoryPath(path string) string {
	return strings.Join(splitCategoryPath(path), CategorySeparator)
}

// IterateAncestorPaths yields path, which must be normalized, and then each of its ancestors, nearest first.
func IterateAncestorPaths(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for current := path; current != ""; current = getParentPath(current) {
			if !yield(current) {
				return
			}
		}
	}
}

// getParentPath returns "" for a top-level category.
func getParentPath(path string) string {
	return path[:max(strings.LastIndex(path, CategorySeparator), 0)]
}

// ListCategories returns the categories that contain a product, published or not, directly or in a subcategory.
// Each is followed by its subcategories.
func (c *Catalog) ListCategories(ctx context.Context) ([]Category, error) {
	rows, err := c.readCategoryRows(ctx)
	if err != nil {
		return nil, err
	}
	usedPaths := map[string]bool{}
	for _, row := range rows {
		if !row.InUse {
			continue
		}
		for path := range IterateAncestorPaths(row.Path) {
			usedPaths[path] = true
		}
	}
	categories := make([]Category, 0, len(usedPaths))
	for _, row := range rows {
		if usedPaths[row.Path] {
			categories = append(categories, row.Category)
		}
	}
	sortDepthFirst(categories)
	return categories, nil
}

// sortDepthFirst replaces the separator with NUL in the sort keys, so that "A > B" precedes "A 2".
func sortDepthFirst(categories []Category) {
	sortKeys := make(map[int64]string, len(categories))
	for _, category := range categories {
		sortKeys[category.ID] = strings.ReplaceAll(category.Path, CategorySeparator, "\x00")
	}
	slices.SortFunc(categories, func(a, b Category) int { return strings.Compare(sortKeys[a.ID], sortKeys[b.ID]) })
}

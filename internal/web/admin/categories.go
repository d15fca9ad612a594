package admin

import (
	"slices"
	"strings"

	"aftersave/product"
)

// maxExpandedTreeSize is the largest number of categories for which the tree is fully expanded.
const maxExpandedTreeSize = 30

// categoryNode is one visible row of the category tree.
type categoryNode struct {
	product.Category
	Name       string
	Depth      int
	IsSelected bool
	// IsCollapsed is set if the category has subcategories that are hidden.
	IsCollapsed bool
}

// listVisibleCategories returns the root categories and the children of selectedPath and of its ancestors.
// The categories parameter must be in depth-first order.
func listVisibleCategories(categories []product.Category, selectedPath string) []categoryNode {
	expandedPaths := slices.Collect(product.IterateAncestorPaths(selectedPath))
	var nodes []categoryNode
	for _, category := range categories {
		segments := strings.Split(category.Path, product.CategorySeparator)
		depth := len(segments) - 1
		parentPath := strings.Join(segments[:depth], product.CategorySeparator)
		if depth == 0 || len(categories) <= maxExpandedTreeSize || slices.Contains(expandedPaths, parentPath) {
			nodes = append(nodes, categoryNode{
				Category:   category,
				Name:       segments[depth],
				Depth:      depth,
				IsSelected: category.Path == selectedPath,
			})
			continue
		}
		lastIndex := len(nodes) - 1
		if lastIndex >= 0 && nodes[lastIndex].Path == parentPath {
			nodes[lastIndex].IsCollapsed = true
		}
	}
	return nodes
}

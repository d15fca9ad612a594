package admin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/product"
)

func TestLargeCategoryTreeExpandsOnlyTheSelectedPath(t *testing.T) {
	var categories []product.Category
	for _, path := range []string{"A", "A > B", "A > B > C", "A > D", "A > D > E", "Z"} {
		categories = append(categories, product.Category{Path: path})
	}
	for i := range maxExpandedTreeSize {
		categories = append(categories, product.Category{Path: fmt.Sprint("Z > ", i)})
	}
	var rows []string
	for _, node := range listVisibleCategories(categories, "A > B") {
		row := fmt.Sprint(node.Depth, node.Name)
		if node.IsCollapsed {
			row += "+"
		}
		rows = append(rows, row)
	}
	require.Equal(t, "0A 1B 2C 1D+ 0Z+", strings.Join(rows, " "))
}

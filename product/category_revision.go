package product

import (
	"slices"

	"aftersave/internal/validation"
)

// reviseCategories returns the categories of a product after input. The parameter stored is the product before it,
// and base holds the categories that input modifies: none for Replace, and otherwise those of stored.
func reviseCategories(input *Input, stored *Product, base []string) ([]string, error) {
	first := input.Category.Value
	all := input.Categories.Value
	switch {
	case !input.Category.Given && !input.Categories.Given:
		return base, nil
	case !input.Categories.Given:
		return replaceFirstCategory(base, first), nil
	case !input.Category.Given || first == getFirstCategory(all):
		return all, nil
	// A client that sends back a product that it has read has usually edited only one of the two fields.
	case slices.Equal(all, stored.Categories):
		return replaceFirstCategory(all, first), nil
	case first == stored.Category || first == "":
		return all, nil
	case len(all) == 0 || slices.Contains(all, first):
		return prependCategory(first, all), nil
	}
	return nil, newFieldErrors("category", validation.CodeCategoryNotListed)
}

// replaceFirstCategory returns no categories if first is empty.
func replaceFirstCategory(paths []string, first string) []string {
	if first == "" {
		return nil
	}
	return prependCategory(first, getOtherCategories(paths))
}

func prependCategory(first string, paths []string) []string {
	others := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == first })
	return slices.Insert(others, 0, first)
}

func getFirstCategory(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return paths[0]
}

// getOtherCategories returns paths without its first element.
func getOtherCategories(paths []string) []string { return paths[min(len(paths), 1):] }

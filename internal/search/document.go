package search

import (
	"maps"
	"slices"
	"strings"

	"aftersave/internal/search/memindex"
	"aftersave/internal/search/prefixindex"
	"aftersave/internal/search/text"
	"aftersave/product"
)

// ExtractFields returns the text of p that search and keyword subscriptions match. All of it is public.
func ExtractFields(p *product.Product) text.Fields {
	fields := text.Fields{
		Name:         p.Name,
		SKU:          p.SKU,
		OtherNames:   []string{p.Brand},
		Keywords:     slices.Concat(p.Categories, p.Tags),
		Descriptions: []string{p.Description},
	}
	// The name of a variant usually starts with that of its group.
	if !strings.HasPrefix(p.Name, p.GroupName+" ") {
		fields.OtherNames = append(fields.OtherNames, p.GroupName)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Options)) {
		fields.Keywords = append(fields.Keywords, p.Options[name])
	}
	for _, language := range slices.Sorted(maps.Keys(p.Translations)) {
		translation := p.Translations[language]
		fields.OtherNames = append(fields.OtherNames, translation.Name, translation.GroupName)
		fields.Descriptions = append(fields.Descriptions, translation.Description)
	}
	return fields
}

// buildDocument returns the document of p, without its Text.
func buildDocument(p *product.Product) memindex.Document {
	return memindex.Document{
		ID:          p.ID,
		Popularity:  p.Popularity,
		CreatedAt:   int64(p.CreatedAt),
		Price:       convertPrice(p.Price),
		IsPublished: p.Visible(),
		IsInStock:   p.IsInStock(),
		ExternalID:  p.ExternalID,
		GroupID:     p.GroupID,
		Labels:      listLabels(p),
	}
}

func convertPrice(price product.Price) memindex.Price {
	_, decimals, _ := strings.Cut(price.String(), ".")
	return memindex.Price{Amount: price.GetSortKey(), DecimalCount: uint8(len(decimals))}
}

// BuildCategoryLabels returns the filter for the categories at paths, with their subcategories. It skips empty paths.
func BuildCategoryLabels(paths ...string) []memindex.Label {
	var labels []memindex.Label
	for _, path := range paths {
		if normalized := product.NormalizeCategoryPath(path); normalized != "" {
			labels = append(labels, memindex.NewLabel(memindex.KindCategory, normalized))
		}
	}
	return labels
}

// joinNames returns the prefixindex.Name.Text of p.
func joinNames(p *product.Product) string { return prefixindex.JoinNames(listNames(p)) }

// listNames returns the name of p, followed by its translations.
func listNames(p *product.Product) []string {
	names := []string{p.Name}
	for _, language := range slices.Sorted(maps.Keys(p.Translations)) {
		if name := p.Translations[language].Name; name != "" {
			names = append(names, name)
		}
	}
	return names
}

func listLabels(p *product.Product) []memindex.Label {
	var labels []memindex.Label
	if p.Brand != "" {
		labels = append(labels, memindex.NewLabel(memindex.KindBrand, p.Brand))
	}
	for _, category := range p.Categories {
		for path := range product.IterateAncestorPaths(category) {
			labels = append(labels, memindex.NewLabel(memindex.KindCategory, path))
		}
	}
	for _, tag := range p.Tags {
		labels = append(labels, memindex.NewLabel(memindex.KindTag, tag))
	}
	for name, value := range p.Options {
		labels = append(labels, memindex.NewOptionLabel(name, value))
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

package catalogio

import (
	"slices"
	"strings"

	"aftersave/internal/validation"
)

func emitCafe24Products(f *importFile, emit func(*row) error) error {
	return emitEachRow(f, func(r *row) error {
		if r.cells[categoryList] != "" && strings.Trim(r.cells[categoryList], "0123456789|") == "" {
			f.warnings.addRowWarning(r, validation.CodeWarningCafe24Category, nil)
		}
		if r.cells[optionList] != "" {
			f.warnings.addRowWarning(r, validation.CodeWarningCafe24Options, nil)
		}
		if r.cells[extraImages] != "" {
			links := slices.Concat(splitLinks(r.cells[images]), locateExtraImages(r, f.request.ImageBase))
			r.setCell(images, strings.Join(f.limitImages(r, links), "\n"))
			r.dropField(extraImages)
		}
		return emit(r)
	})
}

// locateExtraImages returns the links of extraImages relative to imageBase. Cafe24 keeps a product's main image in
// product/big, and its additional ones in product/extra/big.
func locateExtraImages(r *row, imageBase string) []string {
	links := splitLinks(r.cells[extraImages])
	if !strings.HasSuffix(strings.TrimSuffix(imageBase, "/"), "/product/big") {
		return links
	}
	for i, link := range links {
		if !strings.HasPrefix(link, "/") && !isAbsoluteURL(link) {
			links[i] = "../extra/big/" + link
		}
	}
	return links
}

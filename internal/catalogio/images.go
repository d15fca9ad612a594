package catalogio

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"aftersave/internal/outbound"
	"aftersave/internal/validation"
	"aftersave/product"
)

// localLinkPrefix starts a link of the form local:DIGEST:PATH, which stands for a file of the image directory.
const localLinkPrefix = "local:"

func formatLocalLink(upload product.Upload) string {
	return localLinkPrefix + upload.Digest + ":" + upload.SourcePath
}

func parseLocalLink(link string) (_ product.Upload, isLocal bool) {
	reference, isLocal := strings.CutPrefix(link, localLinkPrefix)
	digest, path, _ := strings.Cut(reference, ":")
	return product.Upload{Digest: digest, SourcePath: path}, isLocal && !strings.Contains(link, "://")
}

// normalizeImages converts the images cell to one link per line, and imageAlts to the list of their texts.
// An empty images cell leaves the images unchanged.
func (f *importFile) normalizeImages(r *row) {
	if !r.given.hasAny(1<<images | 1<<extraImages | 1<<imageAlts) {
		return
	}
	given := strings.Split(r.cells[images], "\n")
	if !r.typed.has(images) {
		given = splitLinks(r.cells[images])
	}
	given = append(given, splitLinks(r.cells[extraImages])...)
	givenAlts := splitAlts(r.cells[imageAlts])
	hasAlts := r.given.has(imageAlts)
	r.dropFields(1<<images | 1<<imageAlts)
	if f.request.SkipImages {
		return
	}
	var links, alts []string
	for index, link := range given {
		if link == "" {
			continue
		}
		resolved, isResolvable := f.resolveLink(r, link)
		if !isResolvable {
			return
		}
		if resolved != "" && !slices.Contains(links, resolved) {
			links = append(links, resolved)
			alts = append(alts, getItem(givenAlts, index))
		}
		if len(links) > product.MaxImages {
			break // Product validation rejects the row, so the remaining links are not needed.
		}
	}
	if len(links) > 0 {
		r.setCell(images, strings.Join(links, "\n"))
	}
	if len(links) > 0 && hasAlts {
		r.setCell(imageAlts, joinAlts(alts))
	}
}

// resolveLink returns link as an absolute URL or a local link, or "" for a file that cannot be read. The result
// isResolvable is false for a relative link in an import without Request.ImageBase.
func (f *importFile) resolveLink(r *row, link string) (resolved string, isResolvable bool) {
	base := f.request.ImageBase
	switch {
	case strings.HasPrefix(link, "//"):
		return "https:" + link, true
	// A local link is in the export of a product whose file has not been copied yet.
	case strings.Contains(link, "://"), strings.HasPrefix(link, localLinkPrefix):
		return link, true
	case base == "":
		f.warnings.addRowWarning(r, validation.CodeWarningRelativeImagePath, nil)
		return "", false
	case isAbsoluteURL(base):
		return resolveImageURL(base, link), true
	}
	// A file that was saved on Windows separates directories with backslashes.
	upload, err := f.imageFiles.ResolveUpload(filepath.Join(base, strings.ReplaceAll(link, `\`, "/")))
	if err != nil {
		f.warnings.addRowWarning(r, validation.CodeWarningUnreadableImageFile, validation.Args{"Cause": err})
		return "", true
	}
	return formatLocalLink(upload), true
}

// resolveImageURL resolves link against base, which is a directory URL with or without a trailing slash.
func resolveImageURL(base, link string) string {
	resolved, err := outbound.ResolveURL(strings.TrimSuffix(base, "/")+"/", link)
	if err != nil {
		return link // Product validation rejects the link.
	}
	return resolved
}

// limitImages returns the first product.MaxImages of links, for the platforms that have a higher limit.
func (f *importFile) limitImages(r *row, links []string) []string {
	if len(links) > product.MaxImages && !f.request.SkipImages {
		f.warnings.addRowWarning(r, validation.CodeWarningTooManyImages, validation.Args{"Limit": product.MaxImages})
	}
	return links[:min(len(links), product.MaxImages)]
}

// splitAlts parses a JSON list of texts. Any other cell has one text in each line.
func splitAlts(cell string) []string {
	var alts []string
	if cell == "" || strings.HasPrefix(cell, "[") && json.Unmarshal([]byte(cell), &alts) == nil {
		return alts
	}
	return strings.Split(cell, "\n")
}

// joinAlts omits the empty texts at the end of alts, and returns "" if none remains.
func joinAlts(alts []string) string {
	for len(alts) > 0 && alts[len(alts)-1] == "" {
		alts = alts[:len(alts)-1]
	}
	// The tags have the same JSON form.
	return formatProductField(tags, &product.Product{Tags: alts})
}

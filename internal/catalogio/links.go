package catalogio

import (
	"slices"
	"strings"

	"aftersave/internal/images/storage"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// signedLinkMarker is in every link to an original that an export writes.
const signedLinkMarker = "/original?signature="

func (r *row) hasExportedLinks() bool { return strings.Contains(r.cells[images], signedLinkMarker) }

// trimSignature reduces an exported link to its path, which is the same in every export.
// It returns other links unchanged.
func trimSignature(link string) string {
	end := strings.Index(link, signedLinkMarker)
	if end < 0 {
		return link
	}
	return storage.BuildOriginalPath(link[strings.LastIndexByte(link[:end], '/')+1 : end])
}

// isLinkToImage reports whether link refers to image, or to its source with the signature of another export.
func isLinkToImage(link string, image product.Image) bool {
	if upload, isLocal := parseLocalLink(link); isLocal {
		return upload.Digest == image.Digest
	}
	return view.MatchesImageURL(image, link) ||
		image.SourceURL != "" && trimSignature(link) == trimSignature(image.SourceURL)
}

func hasDownloadError(image product.Image) bool { return image.SourceURL != "" && image.Error != "" }

// buildImageReference returns a URL that keeps image when it is saved in Input.ImageURLs.
func buildImageReference(image product.Image) string {
	if image.SourceURL != "" {
		return image.SourceURL
	}
	if image.SourcePath != "" {
		return formatLocalLink(product.Upload{Digest: image.Digest, SourcePath: image.SourcePath})
	}
	return storage.BuildOriginalPath(image.ID)
}

// resolveLinks returns the URLs that give a product the images of links, and those of them that it does not have yet.
// A failed image gets the row's link, which may have a newer signature.
func resolveLinks(links []string, listed []product.Image) (urls, newURLs []string) {
	for _, link := range links {
		index := slices.IndexFunc(listed, func(image product.Image) bool { return isLinkToImage(link, image) })
		if index >= 0 && (!hasDownloadError(listed[index]) || view.MatchesImageURL(listed[index], link)) {
			link = buildImageReference(listed[index])
		} else {
			newURLs = append(newURLs, link)
		}
		if !slices.Contains(urls, link) {
			urls = append(urls, link)
		}
	}
	return urls, newURLs
}

// buildRetryLinks returns links to all of listed if links has one of its failed images, and otherwise nil.
// Saving them retries the downloads and changes nothing else.
func buildRetryLinks(links []string, listed []product.Image) []string {
	retryLinks := make([]string, len(listed))
	hasRetry := false
	for i, image := range listed {
		retryLinks[i] = buildImageReference(image)
		if !hasDownloadError(image) {
			continue
		}
		index := slices.IndexFunc(links, func(link string) bool { return isLinkToImage(link, image) })
		if index >= 0 {
			retryLinks[i] = links[index]
			hasRetry = true
		}
	}
	if !hasRetry {
		return nil
	}
	return retryLinks
}

func digestImageIDs(listed []product.Image) uint32 {
	var ids strings.Builder
	for _, image := range listed {
		ids.WriteString(image.ID)
	}
	return digestText(ids.String())
}

// digestSourceURLs equals the digest of the images cell that listed was imported from.
func digestSourceURLs(listed []product.Image) uint32 {
	urls := make([]string, len(listed))
	for i, image := range listed {
		urls[i] = buildImageReference(image)
	}
	return digestCell(images, strings.Join(urls, "\n"))
}

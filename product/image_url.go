package product

import "strings"

// ImageURLMatcher decides whether a URL identifies an image. It caches the normalized URLs, because a save
// compares each URL with each image. It is not safe for concurrent use.
type ImageURLMatcher struct {
	adapter        Adapter
	normalizedURLs map[string]string
}

// NewImageURLMatcher returns a matcher with an empty cache.
func NewImageURLMatcher(adapter Adapter) *ImageURLMatcher {
	return &ImageURLMatcher{adapter: adapter}
}

// MatchesURL reports whether url is the source URL of image, or the URL of its original file in an export.
func (m *ImageURLMatcher) MatchesURL(image Image, url string) bool {
	if strings.Contains(url, m.adapter.BuildOriginalPath(image.ID)) {
		return true
	}
	return image.SourceURL != "" && m.areEquivalent(url, image.SourceURL)
}

func (m *ImageURLMatcher) areEquivalent(firstURL, secondURL string) bool {
	return firstURL == secondURL || m.normalizeURL(firstURL) == m.normalizeURL(secondURL)
}

func (m *ImageURLMatcher) normalizeURL(url string) string {
	if normalized, isCached := m.normalizedURLs[url]; isCached {
		return normalized
	}
	if m.normalizedURLs == nil {
		m.normalizedURLs = map[string]string{}
	}
	normalized := m.adapter.NormalizeURL(url)
	m.normalizedURLs[url] = normalized
	return normalized
}

package outbound

import (
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"aftersave/internal/validation"
)

// ErrInvalidURL reports a string that the WHATWG URL standard does not parse as an HTTP(S) URL.
var ErrInvalidURL = validation.New(validation.CodeInvalidHTTPURL, nil)

// NormalizeURL returns the identity of rawURL: its WHATWG serialization without the fragment.
// Two URLs with one identity produce the same request. An invalid rawURL is returned unchanged.
func NormalizeURL(rawURL string) string {
	parsed, err := parseURL(rawURL)
	if err != nil {
		return rawURL
	}
	return parsed.Href(true)
}

// ResolveURL resolves reference against baseURL as a browser does.
func ResolveURL(baseURL, reference string) (string, error) {
	resolved, err := whatwg.ParseRef(baseURL, reference)
	if err != nil || !isHTTP(resolved) {
		return "", ErrInvalidURL
	}
	return resolved.Href(true), nil
}

// ParseHost returns the normalized host and port of rawURL, or "" if it is invalid.
func ParseHost(rawURL string) string {
	parsed, err := parseURL(rawURL)
	if err != nil {
		return ""
	}
	return parsed.Host()
}

func parseURL(rawURL string) (*whatwg.Url, error) {
	parsed, err := whatwg.Parse(rawURL)
	if err != nil || !isHTTP(parsed) {
		return nil, ErrInvalidURL
	}
	return parsed, nil
}

func isHTTP(parsed *whatwg.Url) bool {
	return parsed.Scheme() == "http" || parsed.Scheme() == "https"
}

// buildRequestURL converts parsed to the form from which net/http writes the same request target.
func buildRequestURL(parsed *whatwg.Url) *url.URL {
	target := &url.URL{
		Scheme:     parsed.Scheme(),
		Host:       parsed.Host(),
		RawQuery:   parsed.Query(),
		ForceQuery: strings.HasSuffix(parsed.Href(true), "?"),
	}
	path := parsed.Pathname()
	target.Path = decodePercent(path)
	target.RawPath = path
	// net/url escapes characters that browsers send unescaped, such as the "%" of "50%.jpg". It
	// sends Opaque verbatim, but would read a leading "//" in it as an authority.
	if target.EscapedPath() != path && !strings.HasPrefix(path, "//") {
		target.Opaque = path
	}
	return target
}

// decodePercent returns encoded unchanged if it has a "%" that starts no escape sequence.
func decodePercent(encoded string) string {
	decoded, err := url.PathUnescape(encoded)
	if err != nil {
		return encoded
	}
	return decoded
}

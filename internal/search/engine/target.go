package engine

import (
	"errors"
	"net"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// Target identifies an index on a search engine.
type Target struct {
	// product is "meilisearch" or "opensearch".
	product string
	// baseURL has no credentials.
	baseURL     string
	index       string
	credentials *url.Userinfo
}

var (
	meilisearchIndexPattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	openSearchIndexPattern  = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]*$`)
)

// ParseTarget parses the value of --search-engine. Its errors do not repeat rawURL, which contains a secret.
func ParseTarget(rawURL string) (Target, error) {
	errFormat := errors.New("must be meilisearch://KEY@HOST:PORT/INDEX or " +
		"opensearch://USER:PASSWORD@HOST:PORT/INDEX, with +https after the scheme for TLS; " +
		"percent-encode any of / ? # % in the credentials")
	parsed, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || parsed.Hostname() == "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return Target{}, errFormat
	}
	product, usesTLS := strings.CutSuffix(parsed.Scheme, "+https")
	defaultPort := map[string]string{"meilisearch": "7700", "opensearch": "9200"}[product]
	pathPrefix, index := path.Split(strings.TrimSuffix(parsed.Path, "/"))
	switch {
	case defaultPort == "" || index == "" || strings.Contains(parsed.Path, "@"):
		return Target{}, errFormat
	case product == "meilisearch" && !meilisearchIndexPattern.MatchString(index):
		return Target{}, errors.New("the index name may have only ASCII letters, digits, _ and -")
	case product == "opensearch" && !openSearchIndexPattern.MatchString(index):
		return Target{}, errors.New("the index name must start with a lowercase ASCII letter or a digit, " +
			"and may have only those and _ . -")
	}
	baseURL := url.URL{Scheme: "http", Host: parsed.Host, Path: strings.TrimSuffix(pathPrefix, "/")}
	if usesTLS {
		baseURL.Scheme = "https"
	} else if parsed.Port() == "" {
		baseURL.Host = net.JoinHostPort(parsed.Hostname(), defaultPort)
	}
	return Target{product: product, baseURL: baseURL.String(), index: index, credentials: parsed.User}, nil
}

// String describes the target without its credentials.
func (t Target) String() string { return t.product + " " + t.baseURL + "/" + t.index }

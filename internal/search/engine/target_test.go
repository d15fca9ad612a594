package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseTargetDescribesTheIndexWithoutCredentials(t *testing.T) {
	for rawURL, expected := range map[string]string{
		"meilisearch://private@host/products":                "meilisearch http://host:7700/products",
		"meilisearch+https://private@host/meili/products/":   "meilisearch https://host/meili/products",
		"opensearch://[::1]/products":                        "opensearch http://[::1]:9200/products",
		"opensearch+https://user:private%2F@host:9201/p.v-1": "opensearch https://host:9201/p.v-1",
	} {
		target, err := ParseTarget(rawURL)
		require.NoError(t, err, rawURL)
		assert.Equal(t, expected, target.String())
	}
}

func TestParseTargetErrorsOmitTheCredentials(t *testing.T) {
	for rawURL, expected := range map[string]string{
		"http://private@host/products":               "must be meilisearch://",
		"meilisearch://private@host:7700":            "must be meilisearch://",
		"meilisearch://private/key@host/products":    "percent-encode",
		"opensearch://user:private#@host/products":   "percent-encode",
		"meilisearch://private@host/my%20products":   "only ASCII letters",
		"opensearch://user:private@host/Products":    "lowercase",
		"opensearch://user:private@host/products,*":  "lowercase",
		"opensearch://user:private@host/products?a=": "must be meilisearch://",
	} {
		_, err := ParseTarget(rawURL)
		require.ErrorContains(t, err, expected, rawURL)
		assert.NotContains(t, err.Error(), "private")
	}
}

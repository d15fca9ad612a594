package subscription

import (
	"net/mail"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestNormalizeEmailRemovesDisplayNameAndNormalizesDomain(t *testing.T) {
	for input, expected := range map[string]string{
		" Ann@Example.COM\u00a0":    "Ann@example.com",
		"Ann Lee <ann@example.com>": "ann@example.com",
		"o'neil+shop@example.com":   "o'neil+shop@example.com",
		"kim@bücher.example":        "kim@xn--bcher-kva.example",
	} {
		actual, err := normalizeEmail(input)
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	}
}

func TestNormalizedEmailNeedsNoQuotingAndHasCaseInsensitiveKey(t *testing.T) {
	fragment := rapid.SampledFrom([]string{"a", "B", "ann", "Lee", ".", "+", "'", " ", "\r\n", `"`, "<", ",", "김"})
	testenv.CheckProperty(t, 500, func(t *rapid.T) {
		localPart := strings.Join(rapid.SliceOfN(fragment, 1, 4).Draw(t, "local part"), "")
		normalized, err := normalizeEmail(localPart + "@Example.com")
		if err != nil {
			return
		}
		require.Equal(t, "<"+normalized+">", (&mail.Address{Address: normalized}).String())
		upperCase, err := normalizeEmail(" " + strings.ToUpper(normalized) + " ")
		require.NoError(t, err)
		require.Equal(t, hashEmail(normalized), hashEmail(upperCase))
	})
}

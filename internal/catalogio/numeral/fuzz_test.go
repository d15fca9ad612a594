package numeral

import (
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
)

// FuzzNormalizeDecimal checks that every accepted amount becomes a plain decimal, which a second pass does not change.
func FuzzNormalizeDecimal(f *testing.F) {
	for _, seed := range []string{
		"$1,299.00", "1.299,00 €", "12,900원", "1'299.50", "(4)", "12,-", "1,29,900", "1.2995E+03", "Rs.5", "１２．５",
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, isInteger bool) {
		plain, err := NormalizeDecimal(text, isInteger)
		if err != nil {
			return
		}
		require.Empty(t, strings.Trim(plain, "-.0123456789"))
		value, err := decimal.NewFromString(plain)
		require.NoError(t, err)
		if len(plain) > maxAmountBytes {
			return
		}
		repeated, err := NormalizeDecimal(plain, isInteger)
		require.NoError(t, err)
		require.True(t, value.Equal(decimal.RequireFromString(repeated)), "%s became %s", plain, repeated)
	})
}

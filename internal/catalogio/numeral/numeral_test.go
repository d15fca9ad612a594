package numeral

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNormalizeConvertsLocaleFormatsToPlainDecimals(t *testing.T) {
	for input, expected := range map[string]string{
		"$1,299.00": "1299.00", "12,900원": "12900", "39,90": "39.90", " 1 299 ": "1299", "1.299": "1.299",
		"1.299,5 €": "1299.5", "1.234.567": "1234567", "-3": "-3", "1e3": "1000",
	} {
		actual, err := NormalizeDecimal(input, false)
		require.NoError(t, err, input)
		require.Equal(t, expected, actual, input)
	}
	for input, expected := range map[string]string{
		"1,299": "thousands or a fraction", "€1.299": "thousands or a fraction",
		"5k": "not a number", "1,2,3": "not a number",
	} {
		_, err := NormalizeDecimal(input, false)
		require.ErrorContains(t, err, expected, input)
	}
	count, err := NormalizeDecimal("1,000", true)
	require.NoError(t, err)
	require.Equal(t, "1000", count)
}

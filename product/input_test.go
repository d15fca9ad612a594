package product

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestParsePriceKeepsTheExactDecimal(t *testing.T) {
	for text, expected := range map[string]string{
		"39.90": "39.90", "12900": "12900", "0": "0", ".5": "0.5", "007.10": "7.10", "1e3": "1000", "1.5E-2": "0.015",
		"19.990000": "19.9900", "99999999999999.9999": "99999999999999.9999",
	} {
		price, err := ParsePrice(text)
		require.NoError(t, err, text)
		assert.Equal(t, expected, price.String())
	}
	for text, expected := range map[string]string{
		"-1": "negative", "1.00001": "decimals", "abc": "not a number", "NaN": "not a number",
		"1e999999999": "not a number", "1e14": "14 digits",
	} {
		_, err := ParsePrice(text)
		assert.ErrorContains(t, err, expected, text)
	}
}

func TestPricesCompareNumerically(t *testing.T) {
	testenv.CheckProperty(t, 200, func(t *rapid.T) {
		cents := rapid.Int64Range(0, 1e15-1)
		firstCents := cents.Draw(t, "first")
		secondCents := cents.Draw(t, "second")
		first, err := ParsePrice(fmt.Sprintf("%d.%02d", firstCents/100, firstCents%100))
		require.NoError(t, err)
		second, err := ParsePrice(fmt.Sprintf("%de-2", secondCents))
		require.NoError(t, err)
		require.Equal(t, firstCents < secondCents, first.Less(second))
	})
}

func TestValidationErrorsNameTheirField(t *testing.T) {
	adapter := newTestAdapter(t)
	manyTags, _ := json.Marshal(make([]string, MaxTags+1))
	for body, expected := range map[string]string{
		`{"name": "  "}`:     "name: is required",
		`{"name": ["a"]}`:    "name: must be a string",
		`{"name": "\u0000"}`: "name: holds a NUL",
		`{"name": "` + strings.Repeat("가", 256) + `"}`: "name: has 256 characters",
		`{"price": true}`:                     "price: must be a string or a number",
		`{"stock": 1.5}`:                      "stock:",
		`{"stock": "Inf"}`:                    "stock:",
		`{"status": "live"}`:                  "status: must be published or draft",
		`{"category": "a>b>c>d>e>f>g>h>i"}`:   "category: is 9 levels deep",
		`{"tags": "a"}`:                       "tags: must be a list",
		`{"tags": ` + string(manyTags) + `}`:  "tags: there are 251",
		`{"attributes": [1]}`:                 "attributes: must be a JSON object",
		`{"image_urls": ["file:///a.jpg"]}`:   "image_urls:",
		`{"images": ["https://a.example/a"]}`: "send links as image_urls",
		`{"prize": 1}`:                        "prize: is not a field",
		`[]`:                                  "must be an object",
		`{"name": "a"} x`:                     "not valid JSON",
		"{\"name\": \"\xb0\xa1\"}":            "not UTF-8",
	} {
		input, err := ParseJSON([]byte(body))
		if err == nil {
			_, err = NormalizeInput(input, adapter)
		}
		assert.ErrorContains(t, err, expected, "%.60s", body)
	}
}

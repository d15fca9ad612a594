package mail

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

func validateFormats(options Options) error {
	if !strings.Contains(options.PriceFormat, "{price}") {
		return errors.New("--mail-price: put {price} where the amount goes, as in '{price}원'")
	}
	if options.ProductURL == "" {
		return nil
	}
	sample := expandProductURL(options.ProductURL, 1, "a", "a")
	hasPlaceholder := sample != options.ProductURL
	hasUnknownPlaceholder := strings.ContainsAny(sample, "{}")
	if !isHTTPURL(sample) || !hasPlaceholder || hasUnknownPlaceholder {
		return errors.New("--product-url: give a full URL with {id}, {external_id} or {sku} in it, " +
			"as in 'https://shop.example/p/{id}'")
	}
	return nil
}

func isHTTPURL(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// FormatPrice groups the digits of amount, a plain decimal, and applies --mail-price: 12900 becomes 12,900원.
func (c *Composer) FormatPrice(amount string) string {
	integerPart, _, _ := strings.Cut(amount, ".")
	for index := len(integerPart) - 3; index > 0; index -= 3 {
		amount = amount[:index] + "," + amount[index:]
	}
	return strings.ReplaceAll(c.options.PriceFormat, "{price}", amount)
}

// BuildProductURL returns the URL of a product's storefront page. It returns "" if --product-url is unset, or if
// the product has no value for one of its placeholders, since that link would be broken.
func (c *Composer) BuildProductURL(id int64, externalID, sku string) string {
	return expandProductURL(c.options.ProductURL, id, externalID, sku)
}

func expandProductURL(urlTemplate string, id int64, externalID, sku string) string {
	keys := map[string]string{"{id}": strconv.FormatInt(id, 10), "{external_id}": externalID, "{sku}": sku}
	for placeholder, key := range keys {
		if key == "" && strings.Contains(urlTemplate, placeholder) {
			return ""
		}
		// %20 is a space in both a path and a query.
		urlTemplate = strings.ReplaceAll(urlTemplate, placeholder, strings.ReplaceAll(url.QueryEscape(key), "+", "%20"))
	}
	return urlTemplate
}

package form

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/validation"
	"aftersave/internal/web/view"
	"aftersave/product"
)

func parseAndNormalizeFields(fields ...ProductField) (product.Input, error) {
	input, err := ParseProductFields(fields)
	if err != nil {
		return input, err
	}
	return product.NormalizeInput(input, view.Adapter{})
}

func TestProductFormParsesToTheSameInputAsJSON(t *testing.T) {
	parsed, err := product.ParseJSON([]byte(`{"name": "한글", "description": "a\nb", "price": 1299.00, "stock": null,
		"category": "A > B c", "tags": ["x", "y"], "status": "draft", "attributes": {"size": {"eu": "40"}}}`))
	require.NoError(t, err)
	expected, err := product.NormalizeInput(parsed, view.Adapter{})
	require.NoError(t, err)
	for _, body := range []string{
		"name=한글&description=a\nb&price=1299.00&stock=&category=A > B c&tags=x&tags=y&status=draft" +
			`&attributes={"size": {"eu": "40"}}`,
		"name= \u1112\u1161\u11ab\u1100\u1173\u11af &description=a\r\nb&price= $1,299.00 &stock= &category=A>B  c>" +
			"&tags=x, y,x,&status=Draft&attributes[size][eu]=40&_token=abc&images=&image_urls=",
		"name=한글&name=한글&description=a\nb&price=1.299,00 €&stock=&category=A > B c" +
			"&tags[0]=x&tags[1]=y&tags[]=&status=draft&attributes[size][eu]=40",
	} {
		var fields []ProductField
		for pair := range strings.SplitSeq(body, "&") {
			name, value, _ := strings.Cut(pair, "=")
			fields = append(fields, ProductField{Name: name, Value: value})
		}
		actual, err := parseAndNormalizeFields(fields...)
		require.NoError(t, err, body)
		assert.Equal(t, expected, actual, body)
	}
}

func TestAttributesDepthLimitAppliesToProductForms(t *testing.T) {
	for _, depth := range []int{product.MaxAttributesDepth, product.MaxAttributesDepth + 1, 9998, 20000} {
		// The brackets in the key do not count as nesting.
		nestedJSON := `{"[{":` + strings.Repeat("[", depth-1) + "1" + strings.Repeat("]", depth-1) + "}"
		for encoding, field := range map[string]ProductField{
			"JSON":       {Name: "attributes", Value: nestedJSON},
			"subscripts": {Name: "attributes" + strings.Repeat("[a]", depth), Value: "1"},
		} {
			_, err := parseAndNormalizeFields(field)
			if depth <= product.MaxAttributesDepth {
				assert.NoError(t, err, encoding)
				continue
			}
			assert.ErrorAs(t, err, new(validation.Errors), "%s, depth %d", encoding, depth)
			assert.ErrorContains(t, err, "the limit is 32 levels", "%s, depth %d", encoding, depth)
		}
	}
}

package catalogio

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/validation"
)

func readRows(t testing.TB, content string, request Request) (*importFile, []row, error) {
	now := time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)
	f, err := readFile(t.Context(), strings.NewReader(content), int64(len(content)), request, now)
	if err != nil {
		return nil, nil, err
	}
	defer f.rows.close()
	var rows []row
	err = f.emitProducts(func(r *row) { r.buildInput() }, func(r *row) error {
		var stored row
		_, err := stored.decodeNext(r.appendEncoded(nil))
		rows = append(rows, stored)
		return err
	})
	return f, rows, err
}

// formatRows parses content and returns one line for each row: its fields separated by "|", with "~" for a field
// that is not given, or else its error.
func formatRows(t testing.TB, content string, request Request, fields ...field) []string {
	_, rows, err := readRows(t, content, request)
	require.NoError(t, err)
	var lines []string
	for _, r := range rows {
		cells := make([]string, len(fields))
		for i, f := range fields {
			cells[i] = r.cells[f]
			if !r.given.has(f) {
				cells[i] = "~"
			}
		}
		line := strings.Join(cells, "|")
		if r.isRejected() {
			var messages []string
			for _, err := range r.errors {
				messages = append(messages, fmt.Sprint(err.field, ": ", err.message))
			}
			line = fmt.Sprintf("row %d, %s", r.number, strings.Join(messages, " & "))
		}
		lines = append(lines, line)
	}
	return lines
}

func TestPlainFormatMapsHeaderAliasesToFields(t *testing.T) {
	expected := []string{
		"~|A-1|Mug|12900|1200|Kitchen > Cups|blue,sale|draft|https://shop.test/a.jpg\nhttps://shop.test/b.jpg",
	}
	fields := []field{externalID, sku, name, price, stock, category, tags, status, images}
	for _, content := range []string{
		"SKU, Product Name ,PRICE (USD),Qty,Category,Tags,Status,Images\n" +
			"A-1,Mug,12900,1200,Kitchen > Cups,blue|sale,Draft,https://shop.test/a.jpg https://shop.test/b.jpg",
		"봄 상품 목록\n\n상품코드,상품명,가격,재고,중분류,대분류,태그,공개여부,이미지2,이미지1\n" +
			"A-1,Mug,\"12,900\",\"1,200개\",Cups,Kitchen,\"blue,sale\",N,b.jpg,a.jpg\n,합계,\"12,900\",,,,,,,",
		`{"sku":"A-1","name":"Mug","price":12900,"stock":1200,"category":["Kitchen","Cups"],` +
			`"tags":"blue;sale","published":false,"image_urls":["a.jpg","/b.jpg"]}`,
	} {
		require.Equal(t, expected, formatRows(t, content, Request{ImageBase: "https://shop.test"}, fields...))
	}
}

func TestEmptyCellsClearFieldsAndAbsentColumnsPreserveThem(t *testing.T) {
	actual := formatRows(t, "sku,name,price,status,images\nA,,,,", Request{}, sku, name, price, stock, status, images)
	require.Equal(t, []string{"A|~||~|~|~"}, actual)
	actual = formatRows(t, `{"sku":"A","price":null}`+"\r\r"+`{"sku":"B","stock":3}`, Request{}, price, stock)
	require.Equal(t, []string{"|~", "~|3"}, actual)
}

func TestIgnoredColumnsAndRelativeImagePathsProduceWarnings(t *testing.T) {
	f, rows, err := readRows(t, "name,title,Weight (g),image\nMug,x,100,a.jpg\nCup,x,200,b.jpg", Request{})
	require.NoError(t, err)
	require.False(t, rows[0].given.has(images))
	require.Equal(t, []Column{
		{Header: "name", Field: "name", Selector: "name", Samples: []string{"Mug", "Cup"}},
		{Header: "title", Selector: "title", Samples: []string{"x"}},
		{Header: "Weight (g)", Selector: "Weight (g)", Samples: []string{"100", "200"}},
		{Header: "image", Field: "image_urls", Selector: "image", Samples: []string{"a.jpg", "b.jpg"}},
	}, f.columns)
	require.Equal(t, []string{
		"These columns are not imported: title, Weight (g)",
		"Images with relative paths are left out; name the directory that holds them with --image-base " +
			"(row 2 and 1 more)",
	}, f.warnings.formatMessages())
	require.Equal(t, "상대 경로 이미지는 제외합니다. 추가 옵션에서 이미지 폴더를 지정하세요 (2행 외 1개)",
		validation.LocalizeStored(f.warnings.formatMessages()[1], "ko"))
}

func TestMalformedFilesReturnErrors(t *testing.T) {
	for content, expected := range map[string]string{
		"":                            "the file is empty",
		"price,stock\n1,2":            "no column for the name, SKU or id",
		"name,price,Price\nMug,1,2":   `"price" and "Price" could both be the price`,
		"[\n{\"name\":\"Mug\"}\n]":    "not one product on each line",
		"{\n  \"name\":\"Mug\"\n}":    "not one product on each line",
		"{\"name\":\"\xbb\xf3\xc7\"}": "--encoding",
	} {
		_, _, err := readRows(t, content, Request{})
		require.ErrorContains(t, err, expected, content)
	}
}

func TestInvalidRowsAreRejected(t *testing.T) {
	actual := formatRows(t, `id,sku,name,stock,status
1,A,Mug,1,
1,B,Cup,1,
,A,Jug,1,
2,A,Bowl,1,
3,8.80123E+12,Pan,1,
4,,Pot,1.5,
5,,Lid,1,soon`, Request{}, name)
	for i, expected := range []string{
		"Mug",
		`row 3, external_id: "1" is also in row 2`,
		`row 4, sku: "A" is also in row 2`,
		"Bowl",
		`row 6, sku: "8.80123E+12" was rounded`,
		`row 7, stock: "1.5" is not a whole number`,
		`row 8, status: "soon" is neither`,
	} {
		require.Contains(t, actual[i], expected)
	}

	content := "{\"name\":\"Mug\"}\n{\"name\":\n{\"name\":{}}\n{\"colour\":1}\n{\"name\":\"Cup\"}"
	actual = formatRows(t, content, Request{}, name)
	for i, expected := range []string{
		"Mug", "row 2, : is not a JSON object", "row 3, name: must be text", "row 4, : has no name", "Cup",
	} {
		require.Contains(t, actual[i], expected)
	}
}

func TestSplitLinksDetectsSeparators(t *testing.T) {
	for cell, expected := range map[string][]string{
		"a.jpg,b.PNG; my photo.jpg|c": {"a.jpg", "b.PNG", "my photo.jpg", "c"},
		"https://shop.test/w_9,h_9/a?v=1, https://shop.test/b": {
			"https://shop.test/w_9,h_9/a?v=1", "https://shop.test/b",
		},
	} {
		require.Equal(t, expected, splitLinks(cell))
	}
}

package catalogio

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestWooCommerceVariationsInheritInAnyRowOrder(t *testing.T) {
	const content = `ID,Type,SKU,Name,Published,Visibility in catalog,Description,In stock?,Stock,Regular price,` +
		`Categories,Tags,Parent,Attribute 1 value(s),Attribute 2 value(s)
11,"variation, virtual",cap-red,Cap,1,visible,,1,parent,9,,,cap,Red,L
10,variable,cap,Cap,1,visible,Warm\nwool,1,7,,"Sale, Hats\, caps > Wool, Hats\, caps",new,,"Red, Blue","L"
12,variation,cap-blue,Cap - Blue,1,visible,Own,1,-2,8,,,id:10,Blue,
21,variation,,,1,visible,,1,,5,,,id:20,S,
20,variable,,Sock,1,hidden,,1,,,,,,S,
30,simple,,Scarf,-1,visible,,0,,4,,,,Grey,
31.0,simple,,Glove,1,search,,1,,4,,,,,
40,variation,,Lost,1,visible,,1,,4,,,gone,,`
	actual := formatRows(t, content, Request{}, externalID, name, description, price, stock, category, tags, status)
	require.Equal(t, []string{
		"11|Cap - Red, L|Warm\nwool|9||Hats, caps > Wool|new|published",
		"12|Cap - Blue|Own|8|-2|Hats, caps > Wool|new|published",
		"21|Sock - S||5||||draft",
		"30|Scarf||4|0|||draft",
		"31|Glove||4||||published",
		`row 9, parent: no variable product "gone" is in the file; export it together with its variations`,
	}, actual)
}

func TestWooCommerceParentWithoutVariationsProducesWarning(t *testing.T) {
	f, rows, err := readRows(t, "ID,Type,Name,Regular price\n1,simple,Cap,4\n2,variable,Sock,", Request{})
	require.NoError(t, err)
	require.Len(t, rows, 1)
	require.Regexp(t, `no variations .*\(row 3\)`, f.warnings.formatMessages()[0])
}

func TestSalePriceAppliesWithinItsDateRange(t *testing.T) {
	for dates, expected := range map[string]string{ // readRows sets the current date to 2027-03-15.
		",":                                      "8",
		"2027-03-15 0:00:00,2027-03-15 23:59:59": "8",
		",2027-03-15":                            "8",
		",2027-03-14":                            "10",
		"2027-03-16,":                            "10",
		"1/2/2027 0:00,31.12.2027":               "8",

		",4/1/2027": `row 2, sale_ends_at: "4/1/2027" is not a clear date; write it as 2027-01-31`,
	} {
		content := "Type,Name,Regular price,Sale price,Date sale price starts,Date sale price ends\n" +
			"simple,Cap,10,8," + dates
		require.Equal(t, []string{expected}, formatRows(t, content, Request{}, price), dates)
	}
}

func TestShopifyParsesLegacyAndCurrentHeaders(t *testing.T) {
	const rows = `
tee,,,,,,,M,'007,shopify,-2,12.00,b.jpg,m.jpg
mug,Mug,Clay,Home > Cups,Gift,TRUE,draft,Default Title,007,,0,5.00,mug.jpg,
tee,Tee,Cotton,,Shirts,TRUE,active,S,'007,shopify,0,10.00,m.jpg,
mug,,,,,,,,,,,,mug2.jpg,
tee,,,,,,,,,,,,c.jpg,
tee,,,,,,,S,,shopify,1,11.00,,`
	for _, header := range []string{
		"Handle,Title,Body (HTML),Product Category,Type,Published,Status,Option1 Value," +
			"Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Image Src,Variant Image",
		"URL handle,Title,Description,Product category,Type,Published on online store,Status," +
			"Option1 value,SKU,Inventory tracker,Inventory quantity,Price,Product image URL,Variant image URL",
	} {
		actual := formatRows(t, header+rows, Request{ImageBase: "http://x"},
			externalID, sku, name, description, price, stock, category, tags, status, images)
		require.Equal(t, []string{
			"tee:M|007|Tee - M|Cotton|12.00|-2|Shirts|~|published|http://x/m.jpg\nhttp://x/b.jpg\nhttp://x/c.jpg",
			"tee:S|007|Tee - S|Cotton|10.00|0|Shirts|~|published|http://x/b.jpg\nhttp://x/m.jpg\nhttp://x/c.jpg",
			`row 7, external_id: "tee:S" is also in row 4`,
			"mug|007|Mug|Clay|5.00||Home > Cups|Gift|draft|http://x/mug.jpg\nhttp://x/mug2.jpg",
		}, actual)
	}
}

func TestCafe24ColumnsMapToFields(t *testing.T) {
	const content = `상품코드,자체 상품코드,진열상태,판매상태,상품분류 번호,상품명,상품명(관리용),소비자가,판매가,이미지등록(상세),이미지등록(목록)
P01,K-1,Y,N,24|31,머그컵,x,9000.00,4500.00,2027/a.jpg,2027/small.jpg
P02,,N,Y,,접시,y,0.00,3000.00,,`
	request := Request{ImageBase: "https://shop.test/web/product/big"}
	actual := formatRows(t, content, request, externalID, sku, name, price, stock, category, status, images)
	require.Equal(t, []string{
		"P01|K-1|머그컵|4500.00|0|24|published|https://shop.test/web/product/big/2027/a.jpg",
		"P02||접시|3000.00|~||draft|~",
	}, actual)
}

func TestSampleExportsParseWithExpectedCounts(t *testing.T) {
	for _, sample := range []struct {
		file, format               string
		products, drafts, rejected int
	}{
		{"woocommerce_sample_products.csv", "woocommerce", 23, 1, 0},
		{"shopify_like_generated.csv", "shopify", 299, 0, 1}, // One handle has a duplicate color option.
		{"cafe24_products.csv", "cafe24", 171, 7, 0},
	} {
		content, err := os.ReadFile(testenv.GetSamplePath(t, "catalog", sample.file))
		require.NoError(t, err)
		f, _, err := readRows(t, string(content), Request{})
		require.NoError(t, err)
		require.Equal(t, sample.format, f.format.Name)
		states := strings.Join(formatRows(t, string(content), Request{}, status), "\n")
		require.Equal(t, sample.products-sample.drafts, strings.Count(states, "published"), sample.file)
		require.Equal(t, sample.drafts, strings.Count(states, "draft"), sample.file)
		require.Equal(t, sample.rejected, strings.Count(states, " is also in row"), sample.file)
	}
}

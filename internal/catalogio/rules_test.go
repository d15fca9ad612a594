package catalogio

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func formatWarnings(t *testing.T, content string) string {
	f, _, err := readRows(t, content, Request{})
	require.NoError(t, err)
	return strings.Join(f.warnings.formatMessages(), "\n")
}

func TestWooCommerceStockRules(t *testing.T) {
	const content = `ID,Type,Name,In stock?,Stock,Backorders allowed?,Regular price,Parent
1,simple,Overruled,0,5,1,3,
2,simple,Backordered,backorder,0,0,3,
3,simple,Notifying,1,-2,notify,3,
4,variable,Shared,1,7,0,,
5,variation,Shared - S,1,parent,0,3,id:4
6,variable,Gone,0,0,0,,
7,variation,Gone - S,,,0,3,id:6`
	assert.Equal(t, []string{"1|0|", "2|0|true", "3|-2|true", "5||", "7|0|"},
		formatRows(t, content, Request{}, externalID, stock, backorder))
	assert.Contains(t, formatWarnings(t, content), "cannot be divided, so they are in stock without a quantity (row 6)")
}

func TestWooCommercePriceRules(t *testing.T) {
	const content = `ID,Type,Name,Published,Sale price,Regular price,Date sale price ends,Parent
1,simple,On sale,1,8,10,2027-03-31 23:59:59,
2,simple,Above,1,11,10,,
3,simple,Ungrouped,1,,12.500,,
4,simple,Free,1,0,10,,
5,variable,Cap,1,,10,,
6,variation,Cap - S,1,,,,id:5`
	assert.Equal(t, []string{
		"8|10|2027-03-31T23:59:59Z|published", "10|||published", "12.500|||published", "0|10||published", "|||draft",
	}, formatRows(t, content, Request{}, price, compareAtPrice, saleEndsAt, status))
}

func TestWooCommerceVariationsFormAGroup(t *testing.T) {
	const content = `Type,SKU,Name,Published,Regular price,Categories,Brands,Parent,` +
		`Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)
variable-subscription,T,Tea &amp; cake,-1,,"Gifts, Food &amp; drink > Tea",R&regal,,Term,"A, B",Mix,"x, y"
subscription_variation,,,1,12,Uncategorized,,T,Term,,Mix,Red &amp; blue
subscription_variation,T-2,Yearly,1,14,,,T,Term,B,Mix,`
	fields := []field{externalID, name, status, groupID, groupName, options, category, otherCategories, brand}
	assert.Equal(t, []string{
		`T:Red &amp; blue|Tea & cake - Red & blue|draft|T|Tea & cake|` +
			`{"Mix":"Red & blue"}|Food & drink > Tea|Gifts|R&regal`,
		`~|Yearly|draft|T|Tea & cake|{"Term":"B"}|Food & drink > Tea|Gifts|R&regal`,
	}, formatRows(t, content, Request{}, fields...))
}

func TestWooCommerceIsRecognizedInTranslationAndInPart(t *testing.T) {
	const rows = "\n1,variable,H,Shirt,1,1,,\n2,variation,H-S,Shirt - S,-1,0,\"9,90\",H"
	for _, header := range []string{
		"ID,Typ,Artikelnummer,Name,Veröffentlicht,Vorrätig?,Regulärer Preis,Übergeordnetes Produkt",
		"ID,Tipo,SKU,Nombre,Publicado,¿Existencias?,Precio normal,Superior",
		"아이디,유형,SKU,이름,발행됨,재고 있음?,정상 가격,상위",
	} {
		assert.Equal(t, []string{"2|9.90|0|draft"},
			formatRows(t, header+rows, Request{}, externalID, price, stock, status))
	}
	const withoutPrices = "ID,Type,In stock?\n1,variable,0\n2,variation,0"
	assert.Equal(t, []string{"2|~|0|~"}, formatRows(t, withoutPrices, Request{}, externalID, price, stock, status))
}

func TestShopifyFieldsAndStockRules(t *testing.T) {
	const content = `Handle,Title,Vendor,Option1 Name,Option1 Value,Variant Inventory Tracker,Variant Inventory Qty,` +
		`Variant Inventory Policy,Variant Price,Variant Compare At Price,Image Src,Image Position,Image Alt Text
tee,Tee,Acme,Size,S,,-12,deny,9,12,http://x/2.jpg,2,Back
tee,,,,M,shopify,0,continue,9,9,http://x/1.jpg,1,
bag,Bag,,Title,Default Title,shopify,0,deny,5,0,,,`
	fields := []field{brand, groupID, groupName, options, stock, backorder, compareAtPrice, images, imageAlts}
	assert.Equal(t, []string{
		"Acme|tee|Tee|{\"Size\":\"S\"}|||12|http://x/1.jpg\nhttp://x/2.jpg|[\"\",\"Back\"]",
		"Acme|tee|Tee|{\"Size\":\"M\"}|0|true||http://x/1.jpg\nhttp://x/2.jpg|[\"\",\"Back\"]",
		"||||0|||~|~",
	}, formatRows(t, content, Request{}, fields...))
}

func TestShopifyInventoryIsSummedOverLocations(t *testing.T) {
	const content = `Handle,Title,Option1 Value,SKU,Location,Committed,Available (not editable),On hand (current)
cap,Cap,S,C-S,Shop,0,2,2
cap,Cap,M,C-M,Shop,4,0,4
cap,Cap,S,C-S,Depot,0,9,9
cap,Cap,M,C-M,Depot,not stocked,not stocked,not stocked`
	assert.Equal(t, []string{"cap:S|~|11", "cap:M|~|0"}, formatRows(t, content, Request{}, externalID, name, stock))
	const onHand = "Handle,SKU,Location,Available,On hand\ncap,C,Shop,0,4\ncap,C,Depot,3,3"
	assert.Equal(t, []string{"3"}, formatRows(t, onHand, Request{}, stock))
}

func TestCafe24PriceTextAndExtraImages(t *testing.T) {
	const content = `상품코드,진열상태,상품명,소비자가,판매가,판매가 대체문구 사용,판매가 대체문구,이미지등록(상세),이미지등록(추가),상품분류 번호
P1,Y,컵,0,0.00,Y,전화 문의,a.jpg,b.jpg|c.jpg,24|31
P2,Y,접시,5000,3000,N,옛 문구,,,`
	request := Request{ImageBase: "http://x/web/product/big/"}
	assert.Equal(t, []string{
		"||31|http://x/web/product/big/a.jpg\nhttp://x/web/product/extra/big/b.jpg\n" +
			"http://x/web/product/extra/big/c.jpg",
		"3000|5000||~",
	}, formatRows(t, content, request, price, compareAtPrice, otherCategories, images))
}

func TestFeedsAndPlainStockWords(t *testing.T) {
	const feed = "id\tavailability\tprice\tsale_price\tsale_price_effective_date\titem_group_id\n" +
		"1\tout_of_stock\t40.00 USD\t\t\t\n" +
		"2\tin stock\t40.00 USD\t15.00 USD\t2020-01-01T00:00Z/2020-01-31T00:00Z\tg\n" +
		"3\tbackorder\t40.00 USD\t15.00 USD\t2027-01-01T00:00-0800/2027-04-01T00:00-0800\tg"
	assert.Equal(t, []string{"40.00|||0||", "40.00|||~|~|g", "15.00|40.00|2027-04-01T08:00:00Z|~|true|g"},
		formatRows(t, feed, Request{}, price, compareAtPrice, saleEndsAt, stock, backorder, groupID))

	const words = "name,재고,상품상태,숨김\nA,InStock,신상품,\nB,OutOfStock,판매중,N\nC,14,품절,\nD,3,판매중,Y"
	assert.Equal(t, []string{"|~", "0|published", "0|~", "3|draft"}, formatRows(t, words, Request{}, stock, status))

	skuList := "name,SKU\nPrint,\"" + strings.Repeat("PRINT-10CM,", 30) + "\""
	assert.Equal(t, []string{"Print|~"}, formatRows(t, skuList, Request{}, name, sku))
	assert.Contains(t, formatWarnings(t, skuList), "several SKUs")
}

func TestHeadingsTotalsAndNotesAreSkipped(t *testing.T) {
	const content = `sku,name,price,stock
,KITCHEN,,
K1,Total care kit,40,5
,Kitchen subtotal,40,5
sku,name,price,stock
GARDEN,,,
G1,Total,12,2
,Rake,3,
소계,,15,2
All prices include VAT`
	assert.Equal(t, []string{"Total care kit", "Total", "Rake"}, formatRows(t, content, Request{}, name))
	assert.Contains(t, formatWarnings(t, content),
		`(5 in all): 2 "KITCHEN", 4 "Kitchen subtotal", 6 "GARDEN", 9 "소계", 10 "All prices include VAT"`)
	assert.Equal(t, []string{"A|5", "B|"}, formatRows(t, "sku,price\nA,5\nB,", Request{}, sku, price))
}

// LibreOffice Calc saved this workbook. It has a title, a heading, merged cells, formulas and number formats.
func TestWorkbookSavedByLibreOffice(t *testing.T) {
	content, err := os.ReadFile("testdata/libreoffice.xlsx")
	require.NoError(t, err)
	assert.Equal(t, []string{
		"90.750|Sock, small|Socks|18.18|draft",
		`007|양말 27"|Socks|18.18|draft`,
		"row 6, category: the cell C6 holds the spreadsheet error #N/A; correct or recalculate its formula",
	}, formatRows(t, string(content), Request{}, sku, name, category, price, status))
}

func TestEveryErrorOfARowIsReported(t *testing.T) {
	const content = "sku,name,category,price,stock,status\nA,#REF!,Tools,free,1.5,soon"
	assert.Equal(t, []string{
		"row 2, name: the cell B2 holds the spreadsheet error #REF!; correct or recalculate its formula" +
			` & price: "free" is not a number` +
			` & status: "soon" is neither yes nor no; write published or draft, 1 or 0, or Y or N` +
			` & stock: "1.5" is not a whole number of at most 15 digits`,
	}, formatRows(t, content, Request{}, name))

	const brokenParent = "ID,Type,Name,Categories,Regular price,Parent\n" +
		"1,variable,Cap,#N/A,,\n2,variation,Cap - S,,5,id:1"
	assert.Contains(t, formatRows(t, brokenParent, Request{}, name)[0], "row 3, categories: the cell D2 holds")
}

func TestRowsOfTheFirstReleaseAreDecoded(t *testing.T) {
	// Row 7 gives a name and the availability. Row 8 has an error in its parent.
	content := appendNumber(appendNumber(nil, 7), 1<<2|1<<18)
	content = appendString(appendString(append(content, 0, 0, 24, 0), "Mug"), "Y")
	content = appendString(append(content, 8, 0, 0, 0, 20), "is missing")
	rows, err := decodeChunk(content)
	require.NoError(t, err)
	assert.Equal(t, fieldSet(1<<name|1<<available), rows[0].given)
	assert.Equal(t, "Mug", rows[0].cells[name])
	assert.Equal(t, []cellError{{field: wholeRow, message: "is missing"}}, rows[1].errors)
}

// FuzzReadFile checks that no file makes either pass panic, or gives a row that cannot be stored.
func FuzzReadFile(f *testing.F) {
	f.Add("ID,Type,Name,Stock,Regular price,Parent,Attribute 1 value(s)\n" +
		"1,variable,A,2,,,x\n2,variation,,parent,5,id:1,x")
	f.Add("Handle,Title,Option1 Value,Location,Available,Image Src,Image Alt Text\na,A,S,x,1,//x/a,b\na,,S,y,-2,,")
	f.Add("상품코드,진열상태,판매가,이미지등록(추가)\nP,Y,\"1,000\",a.jpg|b.jpg")
	f.Add("name;price;sale price;sale end;created at;hidden\nA;1.299,5;1;1/2/2030;2020.1.2;y\n;Total;;;;")
	f.Add(`{"sku":"A","categories":["a"],"options":{"a":1},"stock":null}` + "\n{}")
	f.Fuzz(func(t *testing.T, content string) {
		file, _, err := readRows(t, content, Request{ImageBase: "http://x"})
		require.True(t, err == nil || file == nil, "the second pass failed: %v", err)
	})
}

package catalogio

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listUnresolvedColumns(t *testing.T, content string, mapColumn ...string) (selectors []string) {
	_, _, err := readRows(t, content, Request{MapColumn: mapColumn})
	mappingErr, needsMapping := errors.AsType[*columnsError](err)
	if !needsMapping {
		require.NoError(t, err, content)
		return nil
	}
	require.ErrorContains(t, err, "--map-column '")
	for _, column := range mappingErr.columns {
		if column.Unresolved {
			selectors = append(selectors, column.Selector)
		}
	}
	return selectors
}

func TestColumnsThatMayDecideASaleStopTheImport(t *testing.T) {
	for content, expected := range map[string]string{
		"name,Price (cents)\nMug,100":                  "Price (cents)",
		"name,price,Member price\nMug,5,4":             "Member price",
		"name,price,Selling price\nMug,5,4":            "Selling price",
		"sku,On hand,Available\nA,5,0\nB,4,2":          "Available",
		"name,cost\nMug,4":                             "cost",
		"name,price,Discount %\nMug,5,10":              "Discount %",
		"sku,name,price,product_online\nM,Mug,5,2":     "product_online",
		"상품명,판매가,PC 노출 여부\n컵,100,n":                    "PC 노출 여부",
		"sku,name,Ár\nM,Mug,1200":                      "Ár",
		"sku,name,price,Készlet\nM,Mug,5,0":            "Készlet",
		"sku,name,price,stock,Näkyvä\nM,Mug,5,1,0":     "Näkyvä",
		"name,price,stock,status,Tila\nM,5,1,1,draft":  "Tila",
		"name,price,stock,status,Akce\nM,5,1,1,4.50 €": "Akce",
		"name,price,sale price,Vége\nM,5,4,2020-01-31": "Vége",
		"name,price,Tyyppi\nCap,5,variation":           "Tyyppi",
		"name,price,status\nA,5,Käytössä\nB,5,Pois":    "status",
		"name,\nMug,4.50":                              "#2",
		`{"name": "Mug", "netPrice": 4}`:               "netPrice",
		"Handle,Title,SKU,Depot\ncap,Cap,C,4":          "Depot",
	} {
		assert.Equal(t, []string{expected}, listUnresolvedColumns(t, content), content)
		assert.Empty(t, listUnresolvedColumns(t, content, expected+"=ignore"), content)
	}
}

func TestOtherColumnsDoNotStopTheImport(t *testing.T) {
	for _, content := range []string{
		"name,price,cost,Shipping price,Tax status,Minimum order quantity\nMug,5,3.00,2.50,taxable,2",
		"No,name,price,Weight (kg),EAN,Supplier,Colour,Featured\n1,Mug,5,0.25,4006381333931,Acme,red,yes",
		"품명,단가,수량,금액,공급가,비고\n컵,100,2,200,70,신규",
		"name,price,Member price\nMug,5,",
		",name,price\n0,Mug,5",
		"ID,Type,Name,Regular price,Low stock amount,Meta: _wholesale_price,Attribute 1 visible\n1,simple,Mug,5,2,3,1",
		"Handle,Title,Variant Price,Cost per item,Price / Canada,Included / Canada\nmug,Mug,5,3,7,TRUE",
	} {
		assert.Empty(t, listUnresolvedColumns(t, content), content)
	}
}

func TestMappedColumnsTakePrecedence(t *testing.T) {
	const content = "Tuote,Hinta,price,Koko,Varasto A,Varasto B\nMuki,\"4,50\",9,M,2,3"
	request := Request{MapColumn: []string{
		"tuote=name", "#2=price", "Koko=option_values", "Varasto A=location_stock", "Varasto B=location stock",
	}}
	require.Equal(t, []string{`Muki|4.50|5|{"Koko":"M"}`}, formatRows(t, content, request, name, price, stock, options))

	const translatedWoo = "ID,Tyyppi,Nimi,Hinta,Ylä\n1,variable,Lakki,,\n2,variation,Lakki - S,5,id:1"
	request.MapColumn = []string{"Tyyppi=type", "Nimi=name", "Hinta=price", "Ylä=parent"}
	require.Equal(t, []string{"2|5|1|Lakki"},
		formatRows(t, translatedWoo, request, externalID, price, groupID, groupName))

	for mapping, expected := range map[string]string{
		"Hinta":         "must be COLUMN=ignore or COLUMN=field",
		"Hinta=cost":    "the fields are external_id, sku",
		"Missing=price": `has no column "Missing"`,
	} {
		_, _, err := readRows(t, content, Request{MapColumn: []string{mapping}})
		require.ErrorContains(t, err, expected)
	}
}

func TestEachSynonymHasOneMeaning(t *testing.T) {
	words, err := loadSynonyms()
	require.NoError(t, err)
	for _, listed := range words.Formats {
		fieldsByKey := map[string]field{}
		for f, keys := range listed.Columns {
			for _, key := range keys {
				other, isListed := fieldsByKey[key]
				assert.False(t, key == "" || isListed && other != f, "%s: %q", listed.Name, key)
				fieldsByKey[key] = f
			}
		}
	}
	for class, keys := range words.Values {
		for _, key := range keys {
			assert.Equal(t, class, words.classifyWord(key), key)
		}
	}
}

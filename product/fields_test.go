package product

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
	"aftersave/internal/validation"
)

func newPatch(t testing.TB, id int64, text string) Change {
	return Change{Op: Patch, Target: Target{ID: id}, Input: parseInput(t, text)}
}

// formatFields returns the text of each field of p that is not empty.
func formatFields(p *Product) map[string]string {
	texts := map[string]string{}
	for _, field := range ListFields() {
		if text := field.FormatText(p); text != "" {
			texts[field.Name] = text
		}
	}
	return texts
}

func TestEveryFieldIsStoredAndReplaced(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		input := parseInput(t, `{"external_id": "e", "sku": "s", "name": "후드", "description": "d", "brand": " Acme ",
			"price": 8, "compare_at_price": "10.50", "sale_ends_at": "2999-01-01T09:00:00+09:00", "stock": 0,
			"backorder": true, "categories": ["A>B", "C", "A > B"], "tags": ["t"], "group_id": 17, "group_name": "G",
			"options": {"Size": 42, "Color": ""}, "translations": {"EN_us": {"name": "Hoodie"}, "de": {}},
			"attributes": {"a": 1}}`)
		require.NoError(t, input.SetText("created_at", "2020-02-03T04:05:06Z"))
		id := mustSave(t, c, Change{Input: input, Source: SourceImport}).ID
		stored := loadProduct(t, c, id)
		expected := map[string]string{
			"external_id": "e", "sku": "s", "name": "후드", "description": "d", "brand": "Acme", "price": "8",
			"compare_at_price": "10.50", "sale_ends_at": "2999-01-01T00:00:00Z", "stock": "0", "backorder": "true",
			"category": "A > B", "categories": `["A > B","C"]`, "tags": `["t"]`, "status": "published",
			"group_id": "17", "group_name": "G", "options": `{"Size":"42"}`, "attributes": `{"a":1}`,
			"translations": `{"en-US":{"name":"Hoodie"}}`, "created_at": "2020-02-03T04:05:06Z",
		}
		require.Len(t, expected, len(ListFields()))
		assert.Equal(t, expected, formatFields(&stored))
		assert.True(t, stored.IsInStock())
		assert.Equal(t, "Hoodie", stored.Translate("en-us").Name)
		assert.Equal(t, "후드", stored.Translate("fr").Name)

		repeated, err := c.Save(t.Context(), Change{Op: Patch, Target: Target{ID: id}, Input: input})
		require.NoError(t, err)
		assert.Equal(t, Unchanged, repeated.Outcome)

		replacement := parseInput(t, `{"name": "n"}`)
		require.NoError(t, replacement.SetText("created_at", "2021-01-01T00:00:00Z"))
		mustSave(t, c, Change{Op: Replace, Target: Target{ExternalID: "e"}, Input: replacement})
		stored = loadProduct(t, c, id)
		assert.Equal(t, map[string]string{
			"external_id": "e", "name": "n", "status": "published", "attributes": "{}",
			"created_at": "2020-02-03T04:05:06Z",
		}, formatFields(&stored))
	})
}

func TestInvalidFieldsAreRejected(t *testing.T) {
	tooManyOptions := map[string]string{}
	for i := range MaxOptions + 1 {
		tooManyOptions[fmt.Sprint(i)] = "v"
	}
	encodedOptions, err := json.Marshal(tooManyOptions)
	require.NoError(t, err)
	for members, code := range map[string]validation.Code{
		`"backorder": "maybe"`:                                validation.CodeBooleanRequired,
		`"sale_ends_at": "2030-01-01 10:00"`:                  validation.CodeInvalidTime,
		`"compare_at_price": -1`:                              validation.CodeNegativePrice,
		`"categories": "A"`:                                   validation.CodeStringListRequired,
		`"options": {"Size": ["M"]}`:                          validation.CodeStringMembersRequired,
		`"options": {" ": "M"}`:                               validation.CodeOptionNameRequired,
		`"options": {"Size": "M", "Size ": "L"}`:              validation.CodeDuplicateMember,
		`"options": ` + string(encodedOptions):                validation.CodeTooMany,
		`"translations": {"en": {"title": "x"}}`:              validation.CodeInvalidTranslation,
		`"translations": {"english language": {"name": "x"}}`: validation.CodeInvalidLanguageTag,
		`"images": [{"src": "x"}]`:                            validation.CodeInvalidImageEdit,
		`"brand": "` + strings.Repeat("b", 256) + `"`:         validation.CodeTooLong,
	} {
		input, err := ParseJSON([]byte("{" + members + "}"))
		if err == nil {
			_, err = NormalizeInput(input, newTestAdapter(t))
		}
		assert.ErrorIs(t, err, validation.New(code, nil), members)
	}
}

func TestCategoryAndCategoriesCombine(t *testing.T) {
	stored := Product{Category: "A", Categories: []string{"A", "B"}}
	for body, expected := range map[string]string{
		`{}`:                    "A,B",
		`{"category": "C"}`:     "C,B",
		`{"category": "B"}`:     "B",
		`{"category": null}`:    "",
		`{"categories": ["C"]}`: "C",

		`{"category": "C", "categories": ["A", "B"]}`: "C,B",
		`{"category": "A", "categories": ["C", "D"]}`: "C,D",
		`{"category": "D", "categories": ["C", "D"]}`: "D,C",
		`{"category": "E", "categories": ["C", "D"]}`: "error",
	} {
		input := parseInput(t, body)
		categories, err := reviseCategories(&input, &stored, stored.Categories)
		if err != nil {
			categories = []string{"error"}
		}
		assert.Equal(t, expected, strings.Join(categories, ","), body)
	}
}

func TestSaleEndsThroughASave(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		const sale = `{"name": "n", "price": 8, "compare_at_price": 10, "sale_ends_at": "%s"}`
		expired := mustSave(t, c, Change{Input: parseInput(t, fmt.Sprintf(sale, "2020-01-01T00:00:00Z"))})
		assert.Equal(t, "10", expired.Price.String())
		assert.Zero(t, expired.SaleEndsAt)
		_, err := c.Save(t.Context(), newPatch(t, expired.ID, `{"sale_ends_at": "2999-01-01T00:00:00Z"}`))
		require.ErrorIs(t, err, validation.New(validation.CodeRegularPriceRequired, nil))

		later := mustSave(t, c, Change{Input: parseInput(t, fmt.Sprintf(sale, "2999-01-01T00:00:00Z"))})
		endsAt := formatTime(c.db.Now().Add(50 * time.Millisecond))
		id := mustSave(t, c, Change{Input: parseInput(t, fmt.Sprintf(sale, endsAt))}).ID
		require.Eventually(t, func() bool {
			nextEndsAt, _, err := c.endExpiredSales(t.Context())
			return err == nil && nextEndsAt == later.SaleEndsAt
		}, 10*time.Second, 20*time.Millisecond)
		ended := loadProduct(t, c, id)
		assert.Equal(t, "10", ended.Price.String())
		assert.False(t, ended.CompareAtPrice.IsSet())

		cleared := mustSave(t, c, newPatch(t, later.ID, `{"compare_at_price": null}`))
		assert.Equal(t, "8", cleared.Price.String())
		assert.Zero(t, cleared.SaleEndsAt)
	})
}

func TestImagesAreReorderedAndKeepTheirAlt(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		uploads := []Upload{{ID: "a"}, {ID: "b"}, {ID: "c", Alt: NewField("Side")}}
		id := mustSave(t, c, Change{Input: parseInput(t, `{"name": "n"}`), Uploads: uploads}).ID
		mustSave(t, c, newPatch(t, id, `{"images": [{"id": "c"}, {"id": "b", "alt": " Back "}]}`))
		var actual []string
		for _, image := range loadProduct(t, c, id).Images {
			actual = append(actual, image.ID+":"+image.Alt)
		}
		assert.Equal(t, []string{"c:Side", "b:Back", "a:"}, actual)

		_, err := c.Save(t.Context(), newPatch(t, id, `{"images": [{"id": "x"}]}`))
		require.ErrorIs(t, err, validation.New(validation.CodeUnknownImageID, nil))
		result, err := c.Save(t.Context(), newPatch(t, id, `{"images": [{"id": "x", "thumbnails": {}}]}`))
		require.NoError(t, err)
		assert.Equal(t, Unchanged, result.Outcome)
	})
}

package e2e_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
	"aftersave/product"
)

func TestSaleEndsAndVariantsCountOnce(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		small := server.CreateProduct(apptest.JSON{
			"name": "Tee S", "group_id": "tee", "options": apptest.JSON{"Size": "S"},
			"categories": []string{"Men > Tops", "Men > Sale"}, "price": "8", "compare_at_price": "10",
			"sale_ends_at": time.Now().Add(500 * time.Millisecond).Format(time.RFC3339Nano),
		})
		medium := server.CreateProduct(url.Values{
			"name": {"Tee M"}, "group_id": {"tee"}, "options[Size]": {"M"}, "categories[]": {"Men > Tops"},
			"translations[ko][name]": {"티셔츠 M"}, "compare_at_price": {"$1,000.00"}, "backorder": {"1"}, "stock": {"0"},
		})
		assert.Equal(t, map[string]string{"Size": "M"}, medium.Options)
		assert.Equal(t, "티셔츠 M", medium.Translations["ko"].Name)
		assert.Equal(t, "1000.00", *medium.CompareAtPrice)
		assert.True(t, medium.InStock)

		anonymous := server.WithoutToken()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			ended := apptest.GetJSON[view.PublicProduct](anonymous, apptest.BuildProductPath(small.ID))
			assert.Equal(t, "10", *ended.Price)
			assert.Nil(t, ended.SaleEndsAt)
			categories := apptest.GetJSON[api.Page[product.Category]](anonymous, "/categories").Items
			require.Len(t, categories, 3)
			assert.Equal(t, product.Category{ID: categories[0].ID, Path: "Men", Total: 2, GroupCount: 1}, categories[0])
		}, 20*time.Second, 50*time.Millisecond)

		// A product that was read can be sent back, with its first category edited.
		read := server.WaitUntilProcessed(small.ID)
		read.Category = "Women"
		assert.Equal(t, []string{"Women", "Men > Sale"}, server.PatchProduct(small.ID, read).Categories)
		server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPatch, apptest.BuildProductPath(small.ID),
			apptest.JSON{"images": []apptest.JSON{{"id": "unknown"}}})
	})
}

package adminpages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
)

func TestProductFormEditsVariantFieldsAndImageOrder(t *testing.T) {
	app := startServerWithoutWorkers(t)
	client := signIn(t, app)
	form := apptest.BuildProductForm("Tee", apptest.GeneratePhoto(40, 30), apptest.GeneratePhoto(30, 40))
	created := app.CreateProduct(form)
	path := buildProductPagePath(created.ID)
	secondID := created.Images[1].ID
	client.postForm(http.StatusSeeOther, path, client.getPage(path).fillForm(
		"brand", "Acme", "category", "Men", "categories", "Sale\r\nNew > Tops", "options", `{"Size": "M"}`,
		"backorder", "true", "_position."+secondID, "1", "_alt."+secondID, "Front",
	))
	stored := readProduct(app, created.ID)
	require.Equal(t, "Acme", stored.Brand)
	require.Equal(t, []string{"Men", "Sale", "New > Tops"}, stored.Categories)
	require.Equal(t, map[string]string{"Size": "M"}, stored.Options)
	require.True(t, stored.Backorder)
	require.Equal(t, secondID, stored.Images[0].ID)
	require.Equal(t, "Front", stored.Images[0].Alt)

	client.postForm(http.StatusSeeOther, path, client.getPage(path).fillForm())
	require.Equal(t, stored.Version, readProduct(app, created.ID).Version)
}

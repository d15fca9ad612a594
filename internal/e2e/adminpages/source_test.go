package adminpages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/testenv"
)

func TestSourcePageListsRejectedRowsAndConfirmsHeldDeletes(t *testing.T) {
	t.Parallel()
	const path = "/admin/source"
	shop := shoptest.New(t, testenv.NewMySQLBackend(t), shoptest.ItemSchema)
	shop.InsertItems(20)
	shop.Run("UPDATE item SET name = NULL WHERE external_id = 20; INSERT INTO $outbox (kind) VALUES ('<b>paid')")
	app := apptest.StartServer(t, shop.Backend, "--source-view", shop.View)
	shop.WaitUntilSynced(app.Client)
	client := signIn(t, app)
	page := client.getPage(path)
	require.Contains(t, page.getText("rejected"), "20 name This is required")
	require.Contains(t, page.getText("rejected-outbox"), "<b>paid")
	require.Contains(t, client.getPage(path, "Accept-Language", "ko").getText("rejected"), "필수 항목입니다.")

	form := client.getPage("/admin/products/1")
	require.Contains(t, form.getText("source-fields"), "price")
	refusal := client.postForm(http.StatusConflict, "/admin/products/1", form.fillForm("price", "1"))
	require.Contains(t, refusal.getText("price-error"), "from the source view")
	client.postForm(http.StatusSeeOther, "/admin/products/1", form.fillForm("description", "Written by an editor"))

	shop.Run("DELETE FROM item WHERE external_id > 4")
	client.postForm(http.StatusSeeOther, page.findButtonAction(t, "/reconcile"), nil)
	client.waitForText(path, "source", "15 products are missing from the view")
	client.postForm(http.StatusSeeOther, path+"/reconcile?allow_deletes=true", nil)
	client.waitForText(path, "source", "15 deleted")
	shop.RequireEqualProducts()
}

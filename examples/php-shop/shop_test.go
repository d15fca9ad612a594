//go:build servers

// Package phpshop_test runs the example as `make php-shop` does, and uses its pages.
package phpshop_test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/source"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
)

// example is a run of run.sh.
type example struct {
	t         *testing.T
	mysqlAddr string
	script    *apptest.Process
	shop      *apptest.Client
	aftersave *apptest.Client
}

func startExample(t *testing.T) example {
	binary := apptest.BuildBinary(t)
	mysql, err := testenv.StartMySQL()
	require.NoError(t, err)
	t.Cleanup(mysql.Close)
	shopAddress, err := testenv.FindFreeAddress()
	require.NoError(t, err)
	command := exec.Command("./run.sh", binary)
	aftersaveAddress, err := testenv.FindFreeAddress()
	require.NoError(t, err)
	command.Env = append(os.Environ(), testenv.MySQLVariable+"="+mysql.Addr, "SHOP_ADDR="+shopAddress,
		"AFTERSAVE_LISTEN="+aftersaveAddress, "AFTERSAVE_TOKEN="+apptest.Token)
	script := apptest.StartProcess(t, command)
	t.Cleanup(func() {
		// The script stops its two servers on SIGTERM.
		_ = command.Process.Signal(syscall.SIGTERM)
		<-script.Exited
		if t.Failed() {
			t.Log(script.Log.FormatTail())
		}
	})
	e := example{t: t, script: script, mysqlAddr: mysql.Addr, aftersave: script.WaitUntilListening().Client}
	e.shop = apptest.NewClient(t, "http://"+shopAddress).WithoutToken()
	testenv.WaitUntil(t, "PHP to listen", func() bool {
		_, err := e.shop.SendRequest(http.MethodGet, "/", nil)
		return err == nil
	})
	e.waitUntilSynced()
	return e
}

func (e example) waitUntilSynced() {
	testenv.WaitUntil(e.t, "the outbox to be empty", func() bool {
		status := apptest.GetJSON[source.Status](e.aftersave, "/source")
		require.Empty(e.t, status.Rejected)
		return status.IsLoaded && status.Outbox.Length == 0
	})
}

func (e example) getVariant(key string) view.Product {
	e.waitUntilSynced()
	return e.aftersave.WaitUntilProcessed(apptest.GetJSON[view.Product](e.aftersave, "/products/external/"+key).ID)
}

func (e example) getPage(path string) string {
	return string(e.shop.ExpectStatus(http.StatusOK, http.MethodGet, path, nil).Body)
}

// buildForm returns the form of a product with a photo. In namesAndValues, names and values alternate.
func buildForm(namesAndValues ...string) apptest.RawBody {
	parts := []apptest.Part{{Name: "photos[]", Filename: "coat.jpg", Content: apptest.GeneratePhoto(60, 40)}}
	namesAndValues = append(namesAndValues, "description", "", "category_id", "1", "shown", "on")
	for i := 0; i < len(namesAndValues); i += 2 {
		parts = append(parts, apptest.Part{Name: namesAndValues[i], Content: []byte(namesAndValues[i+1])})
	}
	return apptest.EncodeMultipart(parts...)
}

func TestExampleShop(t *testing.T) {
	e := startExample(t)
	assert.Equal(t, "ready", string(e.getVariant("5").Images[0].State))
	assert.Contains(t, e.getPage("/"), "Cotton hoodie")

	e.shop.ExpectStatus(http.StatusSeeOther, http.MethodPost, "/save.php", buildForm("title", "<울> 코트",
		"variants[0][size]", "S", "variants[0][price]", "152", "variants[0][stock]", "2",
		"variants[1][size]", "M", "variants[1][price]", "152", "variants[1][stock]", "0"))
	medium := e.getVariant("7")
	assert.Equal(t, []any{"<울> 코트 - M", "152.00", "Clothing > Hoodies", false, "ready"},
		[]any{medium.Name, *medium.Price, medium.Category, medium.InStock, string(medium.Images[0].State)})
	assert.Contains(t, e.getPage("/edit.php?id=3"), "&lt;울&gt; 코트 - M")

	// The duplicate size fails after the first variant has been updated, and the shop rolls back.
	e.shop.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/save.php", buildForm(
		"id", "3", "title", "Coat",
		"variants[0][id]", "7", "variants[0][size]", "M", "variants[0][price]", "1", "variants[0][stock]", "0",
		"variants[1][size]", "S", "variants[1][price]", "1", "variants[1][stock]", "0"))
	assert.Equal(t, medium.Version, e.getVariant("7").Version)

	// Only a trigger announces this change.
	require.NoError(t, testenv.ExecAsRoot(e.mysqlAddr, "UPDATE shop.variant SET stock = 9 WHERE id = 7"))
	assert.True(t, e.getVariant("7").InStock)

	e.shop.ExpectStatus(http.StatusSeeOther, http.MethodPost, "/save.php", url.Values{"id": {"3"}, "delete": {""}})
	e.waitUntilSynced()
	e.aftersave.ExpectStatus(http.StatusNotFound, http.MethodGet, "/products/external/7", nil)

	// The order reaches its job through the outbox, and the earlier saves have called the purge step.
	e.shop.ExpectStatus(http.StatusSeeOther, http.MethodPost, "/hooks/orders.php", url.Values{"variant_id": {"5"}})
	testenv.WaitUntil(t, "the invoice and the purge", func() bool {
		return strings.Contains(e.getPage("/hooks/orders.php"), "Issued") &&
			strings.Contains(e.script.Log.String(), "purging /categories/Clothing%20%3E%20Hoodies")
	})
}

func TestTriggersAreThoseThatTheGuidePrints(t *testing.T) {
	const commandLine = "source print-triggers shop.variant:id shop.product:id:group shop.photo:product_id:group"
	guide, err := os.ReadFile("../../docs/existing-admin.md")
	require.NoError(t, err)
	assert.Contains(t, string(guide), commandLine)
	stored, err := os.ReadFile("sql/5-triggers.sql")
	require.NoError(t, err)
	assert.Equal(t, apptest.RunCommand(t, "", strings.Fields(commandLine)...).Out, string(stored))
}

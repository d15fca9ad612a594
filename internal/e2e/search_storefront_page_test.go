//go:build servers

package e2e_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestExampleStorefrontFiltersAndSearches(t *testing.T) {
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	saveStorefrontProducts(server.Client)
	server.CreateProduct(apptest.JSON{"name": "<b>Mug</b>", "brand": `"A&B"`}, "Prefer", "wait=60")
	address, err := testenv.FindFreeAddress()
	require.NoError(t, err)
	php := exec.Command("php", "-d", "display_errors=1", "-S", address, "-t", "../../examples/php-shop")
	php.Env = append(os.Environ(), "AFTERSAVE_SERVER="+server.URL)
	log := apptest.StartProcess(t, php).Log
	testenv.WaitUntil(t, "PHP to listen", func() bool { return strings.Contains(log.String(), "started") })
	browser := apptest.NewClient(t, "http://"+address).WithoutToken()

	for path, expectedParts := range map[string][]string{
		"":                                   {"4 products", "&lt;b&gt;Mug&lt;/b&gt;", "&quot;A&amp;B&quot;"},
		"?category=Wear&brand[]=Norvell":     {"1 product", "80.00 – 90.00", "2 variants", "Tamsk", "Jackets"},
		"?option[]=Size:L&option[]=Fit:Slim": {"0 products", "Slim"},
		"?q=frige&in_stock=true":             {"Camping fridge", "closest matches"},
		"?q[]=a&brand=x&page=-1&price_min=x": {"0 products"},
		"suggest.php?q=rid":                  {`["Ridge jacket"]`},
	} {
		page := string(browser.ExpectStatus(http.StatusOK, http.MethodGet, "/storefront/"+path, nil).Body)
		for _, expected := range expectedParts {
			assert.Contains(t, page, expected, path)
		}
		for _, unexpected := range []string{"Prototype", "XXL", "on line"} {
			assert.NotContains(t, page, unexpected, path)
		}
	}
}

package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/korean"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
)

func (n notifyFixture) runSubscriptionImport(file string, flags ...string) apptest.Output {
	arguments := []string{"subscriptions", "import", "-", "--server", n.URL, "--token", n.Token}
	return apptest.RunCommand(n.t, file, append(arguments, flags...)...)
}

func (n notifyFixture) importSubscriptions(file string, flags ...string) string {
	n.t.Helper()
	output := n.runSubscriptionImport(file, flags...)
	require.Zero(n.t, output.Status, output.Out+output.Err)
	return output.Out
}

func TestSubscriptionExportRoundTripsAcrossDifferentProductIDs(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, source notifyFixture) {
		destination := startNotifyFixture(t, testenv.NewSQLiteBackend(t), mailtest.Config{})
		destination.CreateProduct(apptest.JSON{"name": "Takes the first id"})
		destinationIDs := map[int64]int64{}
		for _, p := range []apptest.JSON{
			{"name": "Plain"}, {"name": "Twin", "sku": "007"}, {"name": "Twin", "external_id": "=1+1"},
		} {
			id := source.CreateProduct(p).ID
			destinationIDs[id] = destination.CreateProduct(p).ID
			source.addSubscription(apptest.JSON{
				"email": "ann@example.com", "product_id": id, "events": []string{"product.restocked"}, "language": "ko",
			})
		}
		source.addSubscription(apptest.JSON{"email": "+bob@example.com", "keyword": "=cmd|x"})
		source.addSubscription(apptest.JSON{
			"webhook_url": source.URL + "/hook", "category": "A > B", "events": subscription.ListEventNames(),
		})
		erased := source.addSubscription(apptest.JSON{"email": "erased@example.com"})
		source.importSubscriptions("email\nerased@example.com\nleft@example.com\n", "--opt-outs")
		source.ExpectStatus(http.StatusNoContent, http.MethodDelete, buildSubscriptionPath(erased), nil)

		exported := source.MustRunCommand("subscriptions", "export")
		require.NotContains(t, exported, "erased")
		require.NotContains(t, exported, "whsec_")
		require.NotContains(t, exported, ",=")
		dryRunOutput := destination.importSubscriptions(exported, "--dry-run")
		require.Contains(t, dryRunOutput, "5 created, 0 already there, 2 opt-outs")
		require.Zero(t, destination.countRows("aftersave_recipients"))
		require.Contains(t, destination.importSubscriptions(exported), "whsec_")

		workbook := filepath.Join(t.TempDir(), "subscriptions.xlsx")
		source.MustRunCommand("subscriptions", "export", workbook)
		content, err := os.ReadFile(workbook)
		require.NoError(t, err)
		require.Contains(t, destination.importSubscriptions(string(content)), "0 created, 5 already there")

		expected := source.listSubscriptions("")
		actual := destination.listSubscriptions("")
		for _, list := range [][]subscription.Subscription{expected, actual} {
			for i := range list {
				list[i].ID = 0
				list[i].CreatedAt = 0
			}
		}
		for i := range expected {
			expected[i].ProductID = destinationIDs[expected[i].ProductID]
		}
		require.ElementsMatch(t, expected, actual)
		for _, email := range []string{"Erased@example.com", "left@example.com"} {
			request := apptest.JSON{"email": email}
			destination.ExpectStatus(http.StatusConflict, http.MethodPost, "/subscriptions", request)
		}
	})
}

func TestSubscriptionImportReportsRowErrorsAndRespectsConsent(t *testing.T) {
	t.Parallel()
	n := startNotifyFixture(t, testenv.NewSQLiteBackend(t), mailtest.Config{})
	n.CreateProduct(apptest.JSON{"name": "Mug", "sku": "MUG"})
	output := n.runSubscriptionImport("\ufeffName;E-mail ;Accepts Email Marketing;Status;SKU\r\n" +
		"a;ann@example.com;yes;;MUG\r\n" + "b;left@example.com;yes;;MUG\r\n" + "c;unasked@example.com;no;;\r\n" +
		"d;not an address;yes;;MUG\r\n" + "e;eve@example.com;yes;;NOPE\r\n" + "f;fay@example.com;yes;;\r\n" +
		"b;LEFT@example.com;;Unsubscribed;\r\n")
	require.Equal(t, 1, output.Status)
	require.Equal(t, `warning: columns not imported: Name
row 5, email: is not one mail address, such as ann@example.com
row 6, sku: there is no such product
row 7: names no product; to subscribe it to the whole shop, import it without product columns
1 created, 0 already there, 1 opt-outs, 2 skipped, 3 refused.
`, output.Out)
	require.Len(t, n.listSubscriptions(""), 1)

	cp949, err := korean.EUCKR.NewEncoder().String("이메일,키워드\nkim@example.com,후드티\n")
	require.NoError(t, err)
	require.Contains(t, n.runSubscriptionImport(cp949).Err, "--encoding")
	n.importSubscriptions(cp949, "--encoding", "cp949")
	require.Equal(t, "후드티", n.listSubscriptions("email=kim@example.com")[0].Keyword)
	require.Contains(t, n.runSubscriptionImport("ann@example.com\nbob@example.com\n").Err, "header row")
}

package e2e_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
)

// requireImportAborts asserts that the import stores nothing, and that its error suggests --map-column for column.
func (n notifyFixture) requireImportAborts(file, column string, flags ...string) {
	n.t.Helper()
	before := n.MustRunCommand("subscriptions", "export")
	output := n.runSubscriptionImport(file, flags...)
	require.Equal(n.t, 1, output.Status, file)
	require.Contains(n.t, output.Err, fmt.Sprintf("--map-column '%s=ignore'", column), file)
	require.Equal(n.t, before, n.MustRunCommand("subscriptions", "export"), file)
}

func TestSubscriptionImportReadsConsentOfOtherPlatforms(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, n notifyFixture) {
		// The local part of each address is its expected status. A skipped address is not stored.
		files := []string{
			"Email,Email Marketing Consent,Email Suppressions,Klaviyo ID\nactive@,SUBSCRIBED,[],01A\n" +
				"unsubscribed@,UNSUBSCRIBED,,01B\nskipped@,NEVER_SUBSCRIBED,,01C\n" +
				"disabled@,SUBSCRIBED,HARD_BOUNCE,01D\n",
			"First Name,Email,Accepts Email Marketing,Accepts SMS Marketing,Tags\n" +
				"A,active@,yes,no,vip\nB,skipped@,no,yes,\n",
			"Email Address,OPTIN_TIME,UNSUB_TIME,UNSUB_REASON\n" +
				"unsubscribed@,2024-01-02 10:00:00,2025-03-04 11:00:00,None\n",
			"Email Address,CLEAN_TIME,CLEAN_CAMPAIGN_ID\ndisabled@,2025-03-04 11:00:00,7\n",
			"email,unsubscribed\nactive@,FALSE\nunsubscribed@,1\n",
			"email,unsubscribed_at\nactive@,0000-00-00 00:00:00\nunsubscribed@,4.3.2025\n",
			"이름,이메일,수신거부\n김,active@,N\n이,unsubscribed@,Y\n",
			"이메일,e메일 수신여부,SMS 수신여부\nactive@,T,F\nskipped@,F,T\nunsubscribed@,수신거부,T\n",
			"Vorname;E-Mail-Adresse;Newsletter;Abgemeldet\nA;active@;ja;nein\nB;skipped@;;\nC;unsubscribed@;ja;WAHR\n",
			"email,consent,newsletter\nactive@,yes,yes\nskipped@,yes,no\n",
		}
		for i, file := range files {
			n.importSubscriptions(strings.ReplaceAll(file, "@", fmt.Sprintf("@file%d.example", i)))
		}
		exported := n.MustRunCommand("subscriptions", "export")
		for i, file := range files {
			for _, status := range []subscription.Status{
				subscription.StatusActive, subscription.StatusUnsubscribed, subscription.StatusDisabled,
			} {
				row := fmt.Sprintf("%s@file%d.example,,%[1]s,", status, i)
				require.Equal(t, strings.Contains(file, string(status)+"@"), strings.Contains(exported, row), row)
			}
		}
		require.NotContains(t, exported, "skipped@")
	})
}

func TestSubscriptionImportAbortsOnUnrecognizedColumnsAndValues(t *testing.T) {
	t.Parallel()
	n := startNotifyFixture(t, testenv.NewSQLiteBackend(t), mailtest.Config{})
	n.CreateProduct(apptest.JSON{"name": "Oak stool", "sku": "OAK"})
	for _, c := range []struct{ column, value string }{
		{"Peruutettu", "kyllä"}, {"Tuote", "Oak stool"}, {"Hyväksyy", ""}, {"ID", "1"}, {"Quantity", "2"},
		{"UNSUB_REASON", "spam"}, {"Accepts SMS Marketing", "no"},
		{"Consent", "maybe"}, {"Consent", "-1"}, {"Unsubscribed", "✓"}, {"Status", "pending"}, {"Status", "1"},
		{"Name", "Oak stool"}, {"Tags", `"vip, OAK"`}, {"Tags", "back-in-stock"}, {"Note", "Please do not e-mail"},
	} {
		file := fmt.Sprintf("email,%s\nann@example.com,\nbob@example.com,%s\n", c.column, c.value)
		n.requireImportAborts(file, c.column)
	}
	n.requireImportAborts("email,\nann@example.com,no\n", "#2")
	n.requireImportAborts("email,sku,sku\nann@example.com,OAK,ELM\n", "#3")
	optOutBatch := strings.Repeat("left@example.com,unsubscribed\n", subscription.MaxBatchSize)
	n.requireImportAborts("email,status\n"+optOutBatch+"ann@example.com,unclear\n", "status")

	workbook := excelize.NewFile()
	defer workbook.Close()
	for _, sheet := range []string{"Sheet1", "Opted out"} {
		_, err := workbook.NewSheet(sheet)
		require.NoError(t, err)
		require.NoError(t, workbook.SetSheetCol(sheet, "A1", &[]string{"email", "ann@example.com"}))
	}
	var content bytes.Buffer
	require.NoError(t, workbook.Write(&content))
	require.Contains(t, n.runSubscriptionImport(content.String()).Err, "Opted out")
	require.Zero(t, n.countRows("aftersave_recipients"))
}

func TestSubscriptionImportMapsColumns(t *testing.T) {
	t.Parallel()
	n := startNotifyFixture(t, testenv.NewSQLiteBackend(t), mailtest.Config{})
	stool := n.CreateProduct(apptest.JSON{"name": "Oak stool"})
	const file = "Sähköposti;Tuote, nimi;Peruutettu;Pisteet\n" +
		"ann@example.com;Oak stool;0;5\nbob@example.com;Oak stool;1;7\n"
	require.Contains(t, n.runSubscriptionImport(file).Err, "--map-column 'COLUMN=email'")
	for value, expected := range map[string]string{
		"Pisteet":        "must be COLUMN=ignore",
		"Pisteet=points": "the fields are email",
		"Pistet=ignore":  `no column "Pistet"`,
	} {
		output := n.runSubscriptionImport(file, "--map-column", "Sähköposti=email", "--map-column", value)
		require.Contains(t, output.Err, expected)
	}
	flags := []string{
		"--map-column=sähköposti=email", "--map-column=Tuote, nimi=product_name", "--map-column=#3=unsubscribed",
	}
	n.requireImportAborts(file, "Pisteet", flags...)
	flags = append(flags, "--map-column=Pisteet=ignore")
	require.Contains(t, n.importSubscriptions(file, flags...), "1 created, 0 already there, 1 opt-outs")
	require.Equal(t, stool.ID, n.listSubscriptions("email=ann@example.com")[0].ProductID)

	filePart := apptest.Part{Name: "file", Filename: "list.csv", Content: []byte("email,A,B\neve@example.com,1,2\n")}
	n.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/subscriptions/import",
		apptest.EncodeMultipart(filePart))
	n.ExpectStatus(http.StatusOK, http.MethodPost, "/subscriptions/import", apptest.EncodeMultipart(filePart,
		apptest.Part{Name: "map_column", Content: []byte("A=consent")},
		apptest.Part{Name: "map_column", Content: []byte("B=ignore")}))
	require.Len(t, n.listSubscriptions("email=eve@example.com"), 1)

	require.Contains(t, n.importSubscriptions("email,Syy,Status\neve@example.com,a,b\n", "--opt-outs"), "1 opt-outs")
}

func TestWaitlistImportResolvesProductReferences(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, n notifyFixture) {
		// The external id of stool equals the product id of bench.
		bench := n.CreateProduct(apptest.JSON{"name": "Bench", "sku": "BENCH"}).ID
		stool := n.CreateProduct(apptest.JSON{"name": "Stool", "sku": "STOOL", "external_id": fmt.Sprint(bench)}).ID
		shelf := n.CreateProduct(apptest.JSON{"name": "선반", "sku": "SHELF-S", "external_id": "9001"}).ID
		for _, header := range []string{"Product ID", "product_id", "상품번호"} {
			n.requireImportAborts(fmt.Sprintf("Email,%s\nann@example.com,%d\n", header, bench), header)
		}
		n.requireImportAborts(fmt.Sprintf("Email,Product ID\nann@example.com,%d\n", shelf), "Product ID")
		n.requireImportAborts("email,product_id\nann@example.com,9001\n", "product_id")

		for i, c := range []struct {
			headers, cells, mapping string
			expected                int64
		}{
			{"Product ID", fmt.Sprint(bench), "Product ID=external_id", stool},
			{"Product ID", fmt.Sprint(bench), "Product ID=product_id", bench},
			{"Product ID", "9001", "", shelf},
			{"product_id", fmt.Sprint(shelf), "", shelf},
			{"product_id,external_id", fmt.Sprint(bench, ","), "", bench},
			{"ID,Product ID,Product Name,Quantity", fmt.Sprintf("5,%d,Stool,1", bench), "", stool},
			{"Product ID,Variation ID", fmt.Sprint(bench, ",9001"), "", shelf},
			{"Product ID,Variation ID", "9001,0", "", shelf},
			{"Handle,Variant SKU", "shelf,SHELF-S", "", shelf},
			{"Artikelnummer", "BENCH", "", bench},
			{"상품명", "\u1109\u1165\u11ab\u1107\u1161\u11ab", "", shelf},
		} {
			address := fmt.Sprintf("user%d@example.com", i)
			var flags []string
			if c.mapping != "" {
				flags = []string{"--map-column", c.mapping}
			}
			n.importSubscriptions(fmt.Sprintf("Email,%s\n%s,%s\n", c.headers, address, c.cells), flags...)
			require.Equal(t, c.expected, n.listSubscriptions("email=" + address)[0].ProductID, c)
		}
		exported := n.MustRunCommand("subscriptions", "export")
		require.Contains(t, n.importSubscriptions(exported), "0 created, 11 already there")
	})
}

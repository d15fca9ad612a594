package faults

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/search"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/jobs"
)

// installation is a working directory that holds the --data directory, as docs/backup.md assumes.
type installation struct {
	t         *testing.T
	directory string
	backend   testenv.Backend
	smtp      *mailtest.Server
	// token is empty when the server generates one.
	token  string
	server *process
}

func newInstallation(t *testing.T, backend testenv.Backend, smtp *mailtest.Server, token string) *installation {
	directory := backend.DataDirectory
	backend.DataDirectory = filepath.Join(directory, "data")
	return &installation{t: t, directory: directory, backend: backend, smtp: smtp, token: token}
}

func listMailFlags(smtp *mailtest.Server) []string {
	return []string{
		"--smtp=smtp://" + smtp.Addr, "--mail-from=news@shop.example", "--public-url=https://catalog.shop.example",
		"--mail-rate=0", "--mail-digest=0s",
	}
}

func (i *installation) startServer() *process {
	flags := append(listMailFlags(i.smtp), "--token="+i.token, "--allow-host=127.0.0.1")
	i.server = startBinary(i.t, apptest.BuildArguments("serve", i.backend, flags...)).waitForListener()
	i.server.Token = i.token
	if i.token == "" {
		generatedToken, err := os.ReadFile(filepath.Join(i.backend.DataDirectory, "token"))
		require.NoError(i.t, err)
		i.server.Token = strings.TrimSpace(string(generatedToken))
	}
	return i.server
}

func (i *installation) getDatabaseName() string {
	if i.backend.MySQL == "" {
		return "SQLite"
	}
	return "MySQL"
}

// runDocumentedCommands runs the shell block under heading in docs/backup.md.
func (i *installation) runDocumentedCommands(heading string) {
	i.t.Helper()
	for _, program := range []string{"rsync", "sqlite3"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Skip(i.t, "needs "+program)
		}
	}
	page, err := os.ReadFile("../../../docs/backup.md")
	require.NoError(i.t, err)
	match := regexp.MustCompile("(?s)### " + heading + "\n.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(i.t, match, heading)
	script := string(match[1])
	home := i.t.TempDir()
	if i.backend.MySQL != "" {
		config, err := mysql.ParseDSN(i.backend.MySQL)
		require.NoError(i.t, err)
		host, port, _ := net.SplitHostPort(config.Addr)
		clientOptions := fmt.Sprintf("[client]\nprotocol=tcp\nhost=%s\nport=%s\nuser=root\n", host, port)
		require.NoError(i.t, os.WriteFile(filepath.Join(home, ".my.cnf"), []byte(clientOptions), 0o600))
		script = regexp.MustCompile(`(mariadb.*?) aftersave `).ReplaceAllString(script, "$1 "+config.DBName+" ")
	}
	shell := exec.Command("bash", "-eo", "pipefail", "-c", script)
	shell.Dir = i.directory
	shell.Env = []string{
		"HOME=" + home,
		"PATH=" + filepath.Dir(os.Getenv(binaryVariable)) + ":" + os.Getenv("PATH"),
		"AFTERSAVE_MYSQL=" + i.backend.MySQL,
		"AFTERSAVE_TOKEN=" + i.token,
	}
	if i.server != nil {
		shell.Env = append(shell.Env, "AFTERSAVE_SERVER="+i.server.URL)
	}
	output, err := shell.CombinedOutput()
	require.NoError(i.t, err, "%s\n%s", script, output)
}

func createSubscription(client *apptest.Client, field, address string) {
	client.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions", apptest.JSON{field: address})
}

func listMailRecipients(mails []mailtest.Mail) []string {
	var recipients []string
	for _, mail := range mails {
		recipients = append(recipients, mail.To)
	}
	return recipients
}

// countMugSuggestions returns the number of suggestions for a prefix of "Stoneware mug".
func countMugSuggestions(client *apptest.Client) int {
	return len(apptest.GetJSON[api.Page[search.Suggestion]](client, "/suggest?q=sto").Items)
}

func TestDocumentedRestoreKeepsLaterOptOuts(t *testing.T) {
	t.Parallel()
	for name, token := range map[string]string{"generated token": "", "token flag": apptest.Token} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
				t.Parallel()
				smtp := mailtest.StartServer(t, mailtest.Config{})
				instance := newInstallation(t, backend, smtp, token)
				server := instance.startServer()
				mug := server.WaitUntilProcessed(server.CreateProduct(apptest.BuildProductForm("Stoneware mug",
					apptest.GeneratePhoto(80, 60))).ID)
				createSubscription(server.Client, "email", "stays@example.com")
				createSubscription(server.Client, "email", "leaves@example.com")
				instance.runDocumentedCommands("Backup on " + instance.getDatabaseName())

				server.CreateProduct(apptest.JSON{"name": "Saved after the backup"})
				server.WaitUntilIdle()
				mailsBeforeRestore := smtp.ListReceived()
				index := slices.Index(listMailRecipients(mailsBeforeRestore), "leaves@example.com")
				mailText := mailsBeforeRestore[index].DecodeMessage(t).Text
				unsubscribePath := regexp.MustCompile(`/unsubscribe/[\w-]+`).FindString(mailText)
				server.ExpectStatus(http.StatusOK, http.MethodPost, unsubscribePath,
					url.Values{"List-Unsubscribe": {"One-Click"}})
				server.Kill()

				instance.runDocumentedCommands("Restore on " + instance.getDatabaseName())
				server = instance.startServer()
				require.True(t, apptest.GetJSON[monitor.Report](server.Client, "/pipeline").Outbound.Enabled)
				instance.runDocumentedCommands("After a restore")
				require.Len(t, apptest.GetJSON[api.Page[any]](server.Client, "/products").Items, 1)
				server.ExpectStatus(http.StatusOK, http.MethodGet, mug.Images[0].Thumbnails.Small, nil)
				server.CreateProduct(apptest.JSON{"name": "Saved after the restore"})
				server.WaitUntilIdle()
				newMails := smtp.ListReceived()[len(mailsBeforeRestore):]
				require.Equal(t, []string{"stays@example.com"}, listMailRecipients(newMails))
			})
		})
	}
}

// makeStagingCopy follows docs/backup.md, on the original's Redis and, for MySQL, on its server.
func makeStagingCopy(t *testing.T, original *installation) *installation {
	original.runDocumentedCommands("Backup on " + original.getDatabaseName())
	backend := testenv.Backend{DataDirectory: t.TempDir(), Redis: original.backend.Redis}
	if original.backend.MySQL != "" {
		backend.MySQL = testenv.NewMySQLBackend(t).MySQL
		copySchema(t, original.backend.MySQL, backend.MySQL)
	}
	staging := newInstallation(t, backend, original.smtp, original.token)
	require.NoError(t, os.CopyFS(staging.backend.DataDirectory, os.DirFS(filepath.Join(original.directory, "backup"))))
	originalDB, _ := original.backend.Open(t)
	stagingDB, _ := staging.backend.Open(t)
	if originalDB.Identity() != stagingDB.Identity() {
		images := filepath.Join(staging.backend.DataDirectory, "images")
		require.NoError(t,
			os.Rename(filepath.Join(images, originalDB.Identity()), filepath.Join(images, stagingDB.Identity())))
	}
	return staging
}

func TestStagingCopyDoesNotModifyOriginal(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		backend.Redis = testenv.NewMySQLBackend(t).Redis
		smtp := mailtest.StartServer(t, mailtest.Config{})
		receiver := startExternalServer(t)
		production := newInstallation(t, backend, smtp, apptest.Token)
		original := production.startServer()
		mugID := original.WaitUntilProcessed(original.CreateProduct(apptest.JSON{"name": "Stoneware mug"}).ID).ID
		createSubscription(original.Client, "email", "shopper@example.com")
		createSubscription(original.Client, "webhook_url", receiver.url+"/hook")
		testenv.WaitUntil(t, "the original's suggestion", func() bool {
			return countMugSuggestions(original.Client) == 1
		})

		staging := makeStagingCopy(t, production).startServer()
		testenv.WaitUntil(t, "the copy's suggestion", func() bool {
			return countMugSuggestions(staging.Client) == 1
		})
		staging.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(mugID), nil)
		staging.CreateProduct(apptest.JSON{"name": "Staging only"})
		testenv.WaitUntil(t, "two deliveries that have waited through a sweep", func() bool {
			queues := apptest.GetJSON[jobs.Stats](staging.Client, "/queues").Queues
			return slices.ContainsFunc(queues, func(kind jobs.KindStats) bool {
				return kind.Name == notify.DeliverKind && kind.Waiting == 2 && kind.OldestWaitingMS > 1500
			})
		})
		require.Empty(t, smtp.ListReceived())
		require.Empty(t, receiver.listWebhooks())
		require.Zero(t, countMugSuggestions(staging.Client))
		require.Equal(t, 1, countMugSuggestions(original.Client))

		status := apptest.GetJSON[monitor.Report](staging.Client, "/pipeline").Outbound
		require.False(t, status.Enabled)
		require.Contains(t, status.Reason, "aftersave outbound enable")
		require.Len(t, staging.Log.FindLines(status.Reason, ""), 1)
		metrics := staging.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil)
		require.Contains(t, string(metrics.Body), "aftersave_outbound_enabled 0")
		require.True(t, apptest.GetJSON[monitor.Report](original.Client, "/pipeline").Outbound.Enabled)

		staging.MustRunCommand("outbound", "enable")
		staging.WaitUntilIdle()
		require.Len(t, smtp.ListReceived(), 1)
		require.Len(t, receiver.findWebhooks("Staging only"), 1)
	})
}

func TestLoadingTheOriginalsDumpUnderARunningCopyDisablesIt(t *testing.T) {
	t.Parallel()
	original := testenv.NewMySQLBackend(t)
	original.Open(t)
	staging := testenv.NewMySQLBackend(t)
	copySchema(t, original.MySQL, staging.MySQL)
	db, _ := staging.Open(t)
	require.NoError(t, db.EnableOutbound(t.Context()))
	enabled, err := db.IsOutboundEnabled(t.Context())
	require.NoError(t, err)
	require.True(t, enabled)

	copySchema(t, original.MySQL, staging.MySQL)
	enabled, err = db.IsOutboundEnabled(t.Context())
	require.NoError(t, err)
	require.False(t, enabled)
}

func TestRenamedDataDirectoryIsNotACopy(t *testing.T) {
	t.Parallel()
	before := filepath.Join(t.TempDir(), "data")
	db, _ := testenv.Backend{DataDirectory: before}.Open(t)
	require.NoError(t, db.Close())
	after := before + ".moved"
	require.NoError(t, os.Rename(before, after))
	db, _ = testenv.Backend{DataDirectory: after}.Open(t)
	enabled, err := db.IsOutboundEnabled(t.Context())
	require.NoError(t, err)
	require.True(t, enabled)
}

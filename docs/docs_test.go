// Package docs_test runs the commands and examples in the documentation.
package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func writeFile(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// extractCodeBlocks returns a page's code in one language.
func extractCodeBlocks(t *testing.T, page, language string) (code []string) {
	blockPattern := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, match := range blockPattern.FindAllStringSubmatch(readFile(t, page), -1) {
		code = append(code, match[1])
	}
	return code
}

func requireProgram(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		testenv.Skip(t, "needs "+program)
	}
}

func TestReadmeCommandsSaveAndFindAProduct(t *testing.T) {
	t.Parallel()
	requireProgram(t, "curl")
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "testdata/mug.jpg"), readFile(t, "../testdata/mug.jpg"))
	server := apptest.StartServer(t, testenv.Backend{DataDirectory: filepath.Join(dir, "data")}, "--token=")
	var printed string
	for _, block := range extractCodeBlocks(t, "../README.md", "sh") {
		if strings.Contains(block, "curl") {
			shell := exec.Command("bash", "-ec", strings.ReplaceAll(block, "http://127.0.0.1:8080", server.URL))
			shell.Dir = dir
			output, err := shell.Output()
			require.NoError(t, err, block)
			printed += string(output)
		}
		for _, target := range regexp.MustCompile(`(?m)^make (\S+)`).FindAllStringSubmatch(block, -1) {
			assert.Contains(t, readFile(t, "../Makefile"), "\n"+target[1]+":")
		}
	}
	assert.Equal(
		t,
		2,
		strings.Count(printed, `"state":"ready"`),
		"the save and the search both show the photo:\n%s",
		printed,
	)
}

func TestReadmeMySQLCommandsStartServerAndWorker(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	replacer := strings.NewReplacer(
		"'aftersave:secret@tcp(127.0.0.1:3306)/aftersave'",
		backend.MySQL,
		"redis://127.0.0.1:6379",
		backend.Redis,
	)
	lines := regexp.MustCompile(`(?m)^\./aftersave (?:serve|work) (.*)$`).
		FindAllStringSubmatch(readFile(t, "../README.md"), -1)
	require.Len(t, lines, 2)
	directoryOnly := testenv.Backend{DataDirectory: backend.DataDirectory}
	server := apptest.StartServer(t, directoryOnly, strings.Fields(replacer.Replace(lines[0][1]))...)
	worker := apptest.StartWorker(t, directoryOnly, strings.Fields(replacer.Replace(lines[1][1]))...)
	assert.Equal(
		t,
		"done",
		server.WaitUntilProcessed(server.CreateProduct(apptest.JSON{"name": "Mug"}).ID).Processing.State,
	)
	assert.Subset(t, worker.Log.FindLines("listening", "")[0], apptest.Line{"database": "mysql", "redis": true})
}

func TestLinksBetweenPagesResolve(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md", "../CONTRIBUTING.md") {
		linkPattern := regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
		for _, link := range linkPattern.FindAllStringSubmatch(readFile(t, page), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err, page)
		}
	}
}

func TestPHPFormHandlerSavesOnceWhenResponseIsLost(t *testing.T) {
	t.Parallel()
	requireProgram(t, "php")
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	var requests atomic.Int64
	lossyProxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(httptest.NewRecorder(), r)
		server.PatchProduct(1, apptest.JSON{"stock": 5}) // A second PUT would reset this.
		panic(http.ErrAbortHandler)
	}))
	defer lossyProxy.Close()

	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "aftersave.php"), readFile(t, "aftersave.php"))
	writeFile(t, filepath.Join(dir, "save.php"), extractCodeBlocks(t, "existing-admin.md", "php")[0])
	address, _ := startPHP(t, dir, "AFTERSAVE_SERVER="+lossyProxy.URL, "AFTERSAVE_TOKEN="+apptest.Token)

	browser := apptest.NewClient(t, "http://"+address).WithoutToken()
	field := func(name, value string) apptest.Part { return apptest.Part{Name: name, Content: []byte(value)} }
	page := browser.ExpectStatus(
		200,
		"POST",
		"/save.php",
		apptest.EncodeMultipart(
			field("id", "7/가"),
			field("name", "<Mug>"),
			field("price", "12.50"),
			field(
				"tags[]",
				"a, b",
			),
			apptest.Part{Name: "photos[]", Filename: "mug.jpg", Content: apptest.GeneratePhoto(60, 40)},
		),
	)
	assert.Equal(t, "Saved &lt;Mug&gt;", string(page.Body))
	saved := apptest.GetJSON[api.Page[view.Product]](server.Client, "/products").Items
	require.Len(t, saved, 1)
	assert.Equal(
		t,
		[]any{"7/가", "12.50", []string{"a, b"}, 1, new(int64(5))},
		[]any{*saved[0].ExternalID, *saved[0].Price, saved[0].Tags, len(saved[0].Images), saved[0].Stock},
	)

	page = browser.ExpectStatus(200, "POST", "/save.php", url.Values{"id": {"8"}, "name": {"Cup"}, "price": {"-1"}})
	assert.Equal(t, "price: must not be negative<br>", string(page.Body))
	assert.EqualValues(t, 3, requests.Load(), "a 422 is not retried")
}

func TestGuideStepPurgesTheOldAndNewCategory(t *testing.T) {
	t.Parallel()
	requireProgram(t, "php")
	const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "aftersave.php"), readFile(t, "aftersave.php"))
	writeFile(t, filepath.Join(dir, "purge.php"), extractCodeBlocks(t, "extending.md", "php")[0])
	address, log := startPHP(t, dir, "HOOK_SECRET="+secret)
	// The first block has the step, and the others only need to be valid.
	pipeline := strings.Join(extractCodeBlocks(t, "extending.md", "toml"), "")
	pipeline = strings.NewReplacer("127.0.0.1:8000", address, "${HOOK_SECRET}", secret).Replace(pipeline)
	path := writeFile(t, filepath.Join(dir, "pipeline.toml"), pipeline)
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--pipeline", path)

	id := server.CreateProduct(apptest.JSON{"name": "Mug", "category": "Mugs"}).ID
	server.WaitUntilProcessed(id)
	server.WaitUntilProcessed(server.PatchProduct(id, apptest.JSON{"category": "Sale"}).ID)
	testenv.WaitUntil(t, "both purges", func() bool {
		return strings.Count(log.String(), "purging Mugs") == 2 && strings.Contains(log.String(), "purging Sale")
	})

	now := fmt.Sprint(time.Now().Unix())
	apptest.NewClient(t, "http://"+address).ExpectStatus(http.StatusUnauthorized, "POST", "/purge.php", apptest.JSON{},
		"Webhook-Id", "msg_1", "Webhook-Timestamp", now, "Webhook-Signature", "v1,aW52YWxpZA==")
}

// startPHP serves dir with the given environment variables until the test ends.
func startPHP(t *testing.T, dir string, variables ...string) (address string, log *apptest.Log) {
	address, err := testenv.FindFreeAddress()
	require.NoError(t, err)
	php := exec.Command("php", "-S", address, "-t", dir)
	php.Env = append(os.Environ(), variables...)
	log = apptest.StartProcess(t, php).Log
	testenv.WaitUntil(t, "PHP to listen", func() bool { return strings.Contains(log.String(), "started") })
	return address, log
}

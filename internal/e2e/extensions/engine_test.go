//go:build servers

package extensions_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/jobs"
	"aftersave/product"
)

func TestMeilisearchEqualsThePublishedProducts(t *testing.T) {
	runEngineSuite(t, testenv.StartMeilisearch(t), newMeilisearchIndex)
}

func TestOpenSearchEqualsThePublishedProducts(t *testing.T) {
	runEngineSuite(t, testenv.StartOpenSearch(t), newOpenSearchIndex)
}

// engineFixture is one index and one database.
type engineFixture struct {
	*testing.T
	engine  *testenv.Server
	index   engineClient
	backend testenv.Backend
}

func runEngineSuite(t *testing.T, engine *testenv.Server, newIndex newIndexFunc) {
	newFixture := func(t *testing.T, backend testenv.Backend) engineFixture {
		index := newIndex(t, engine, strings.ToLower(rand.Text()))
		return engineFixture{T: t, engine: engine, index: index, backend: backend}
	}
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		newFixture(t, backend).checkSavesAndRepairs()
	})
	t.Run("late write", func(t *testing.T) { newFixture(t, testenv.NewSQLiteBackend(t)).checkLateWrite() })
	t.Run("import", func(t *testing.T) { newFixture(t, testenv.NewMySQLBackend(t)).checkImport() })
	t.Run("copy", func(t *testing.T) { newFixture(t, testenv.NewSQLiteBackend(t)).checkCopy() })
	t.Run("killed", func(t *testing.T) { newFixture(t, testenv.NewMySQLBackend(t)).checkKilledEngine() })
}

func (f engineFixture) startServer() *apptest.App {
	return apptest.StartServer(f.T, f.backend, f.index.buildFlag(f.engine.Addr))
}

func (f engineFixture) requireEqualIndex(server *apptest.App) {
	f.Helper()
	expected := documentsByID{}
	for _, item := range apptest.GetJSON[api.Page[map[string]any]](server.WithoutToken(), "/products?limit=200").Items {
		expected[fmt.Sprint(item["id"])] = item
	}
	require.Equal(f, expected, f.index.searchAll())
}

func (f engineFixture) checkSavesAndRepairs() {
	server := apptest.StartServer(f.T, f.backend)
	for _, name := range []string{"2027-01-01", "머그컵 <b>", "Cup", "Bowl"} {
		options := apptest.JSON{"a.b": "c", "a": name}
		server.CreateProduct(apptest.JSON{"name": name, "price": "9.90", "options": options})
	}
	waitUntilKindIsIdle(f.T, server, product.PostprocessKind)
	server.Stop()
	server = f.startServer()
	server.WaitUntilIdle()
	f.requireEqualIndex(server)

	photoID := server.CreateProduct(apptest.BuildProductForm("Photo", apptest.GeneratePhoto(60, 40))).ID
	assert.Contains(f, listStepNames(server.WaitUntilProcessed(photoID).Processing), "index_engine")
	f.requireEqualIndex(server)
	server.PatchProduct(1, apptest.JSON{"status": "draft"})
	server.CreateProduct(apptest.JSON{"name": "Draft", "status": "draft"})
	server.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(2), nil)
	server.MustRunCommand("rebuild", "thumbnails")
	server.WaitUntilIdle()
	f.requireEqualIndex(server)
	server.MustRunCommand("check")

	for _, repair := range [][]string{{"check", "--fix"}, {"rebuild", "search"}} {
		f.index.deleteDocument(3)
		for _, id := range []any{1, 2, 4, 999_999, "foreign"} {
			f.index.putDocument(apptest.JSON{"id": id, "name": "corrupt"})
		}
		output := server.RunCommand("check")
		assert.NotZero(f, output.Status)
		assert.Equal(f, 6, strings.Count(output.Out, "search engine"), output.Out)
		server.RunCommand(repair...)
		f.requireEqualIndex(server)
		server.MustRunCommand("check")
	}
}

// checkImport has more jobs than the engine has slots, so that documents are written before their jobs run.
func (f engineFixture) checkImport() {
	server := f.startServer()
	server.WaitUntilIdle()
	server.MustRunCommand("import", writeCatalogFile(f.T, 3000))
	for id := int64(1); id <= 3000; id += 100 {
		server.PatchProduct(id, apptest.JSON{"name": "Edited"})
	}
	server.WaitUntilIdle()
	server.MustRunCommand("check")
}

// checkLateWrite delays the write of a rebuild until that of a later save has been applied.
func (f engineFixture) checkLateWrite() {
	var holdsNextWrite atomic.Bool
	held := make(chan struct{})
	released := make(chan struct{})
	forwarder := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: f.engine.Addr})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isWrite := strings.HasSuffix(r.URL.Path, "/_bulk") || strings.HasSuffix(r.URL.Path, "/documents")
		if isWrite && holdsNextWrite.CompareAndSwap(true, false) {
			close(held)
			<-released
		}
		forwarder.ServeHTTP(w, r)
	}))
	f.Cleanup(proxy.Close)
	server := apptest.StartServer(f.T, f.backend, f.index.buildFlag(proxy.Listener.Addr().String()))
	server.CreateProduct(apptest.JSON{"name": "Old name"})
	server.CreateProduct(apptest.JSON{"name": "Deleted"})
	server.WaitUntilIdle()

	holdsNextWrite.Store(true)
	server.MustRunCommand("rebuild", "search", "--no-wait")
	<-held
	server.PatchProduct(1, apptest.JSON{"name": "New name"})
	server.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(2), nil)
	waitUntilKindIsIdle(f.T, server, product.PostprocessKind)
	close(released)
	server.WaitUntilIdle()
	f.requireEqualIndex(server)
}

func (f engineFixture) checkCopy() {
	original := f.startServer()
	original.CreateProduct(apptest.JSON{"name": "Original"})
	original.WaitUntilIdle()
	original.Stop()
	expected := f.index.searchAll()

	f.backend = copyBackend(f.T, f.backend)
	server := f.startServer()
	server.PatchProduct(1, apptest.JSON{"name": "Staging"})
	server.MustRunCommand("rebuild", "search", "--no-wait")
	server.RunCommand("check", "--fix")
	testenv.WaitUntil(f, "both jobs to reach the engine's step", func() bool {
		return len(server.Log.FindLines("job finished", product.PostprocessKind)) > 0 &&
			len(server.Log.FindLines("job finished", "search.rebuild")) > 0
	})
	require.Equal(f, expected, f.index.searchAll())
	server.MustRunCommand("outbound", "enable")
	server.WaitUntilIdle()
	f.requireEqualIndex(server)
}

func (f engineFixture) checkKilledEngine() {
	server := f.startServer()
	server.WaitUntilIdle()
	for index := range 150 {
		if index == 100 {
			f.engine.Kill()
		}
		server.CreateProduct(apptest.JSON{"name": fmt.Sprint("Mug ", index)})
	}
	server.PatchProduct(1, apptest.JSON{"status": "draft"})
	testenv.WaitUntil(f, "the problem", func() bool {
		return strings.Contains(readPipelineReport(server), "The endpoint of search_engine is failing")
	})
	assert.NotZero(f, apptest.GetJSON[jobs.Stats](server.Client, "/queues").Pending)
	assert.Contains(f, server.RunCommand("check").Err, "the search engine could not be checked")

	require.NoError(f, f.engine.Start())
	testenv.WaitUntil(f, "the jobs to end", func() bool {
		server.MustRunCommand("jobs", "retry", product.PostprocessKind)
		return apptest.GetJSON[jobs.Stats](server.Client, "/queues").Pending == 0
	})
	f.requireEqualIndex(server)
	assert.NotContains(f, server.Log.String(), testenv.MeilisearchKey)
}

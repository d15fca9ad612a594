//go:build servers

package extensions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// documentsByID holds decoded JSON documents.
type documentsByID map[string]map[string]any

// engineClient reads and corrupts one index, without the code under test.
type engineClient interface {
	// buildFlag returns the --search-engine flag for the index, as served at address.
	buildFlag(address string) string
	// searchAll returns the documents that a search finds now.
	searchAll() documentsByID
	putDocument(document apptest.JSON)
	deleteDocument(id int64)
	// loadInBulk returns once searches show documents.
	loadInBulk(documents []json.RawMessage)
}

type newIndexFunc func(t testing.TB, server *testenv.Server, name string) engineClient

type meilisearchIndex struct {
	*apptest.Client
	t    testing.TB
	name string
}

func newMeilisearchIndex(t testing.TB, server *testenv.Server, name string) engineClient {
	client := apptest.NewClient(t, "http://"+server.Addr)
	client.Token = testenv.MeilisearchKey
	return meilisearchIndex{Client: client, t: t, name: name}
}

func (m meilisearchIndex) buildFlag(address string) string {
	return "--search-engine=meilisearch://" + testenv.MeilisearchKey + "@" + address + "/" + m.name
}

func (m meilisearchIndex) searchAll() documentsByID {
	documents := documentsByID{}
	path := "/indexes/" + m.name + "/search?limit=1000"
	for _, hit := range apptest.GetJSON[struct{ Hits []map[string]any }](m.Client, path).Hits {
		documents[fmt.Sprint(hit["id"])] = hit
	}
	return documents
}

func (m meilisearchIndex) runTask(method, path string, body any) {
	response := m.ExpectStatus(http.StatusAccepted, method, "/indexes/"+m.name+path, body)
	taskPath := fmt.Sprint("/tasks/", apptest.DecodeJSON[struct{ TaskUID int64 }](m.t, response).TaskUID)
	testenv.WaitUntil(m.t, taskPath, func() bool {
		return apptest.GetJSON[struct{ Status string }](m.Client, taskPath).Status == "succeeded"
	})
}

func (m meilisearchIndex) putDocument(document apptest.JSON) {
	m.runTask(http.MethodPost, "/documents", []apptest.JSON{document})
}

func (m meilisearchIndex) deleteDocument(id int64) {
	m.runTask(http.MethodDelete, fmt.Sprint("/documents/", id), nil)
}

type openSearchIndex struct {
	*apptest.Client
	t    testing.TB
	name string
}

func newOpenSearchIndex(t testing.TB, server *testenv.Server, name string) engineClient {
	return openSearchIndex{Client: apptest.NewClient(t, "http://"+server.Addr).WithoutToken(), t: t, name: name}
}

func (o openSearchIndex) buildFlag(address string) string {
	return "--search-engine=opensearch://" + address + "/" + o.name
}

func (o openSearchIndex) searchAll() documentsByID {
	type hit struct {
		ID     string         `json:"_id"`
		Source map[string]any `json:"_source"`
	}
	documents := documentsByID{}
	path := "/" + o.name + "/_search?size=1000"
	for _, hit := range apptest.GetJSON[struct{ Hits struct{ Hits []hit } }](o.Client, path).Hits.Hits {
		documents[hit.ID] = hit.Source
	}
	return documents
}

func (o openSearchIndex) putDocument(document apptest.JSON) {
	path := fmt.Sprint("/", o.name, "/_doc/", document["id"], "?refresh=true")
	// The mapping accepts only a numeric id.
	if _, isText := document["id"].(string); isText {
		document = apptest.JSON{"name": document["name"]}
	}
	response, err := o.SendRequest(http.MethodPut, path, document)
	if err != nil || response.Status/100 != 2 {
		o.t.Fatalf("PUT %s: %v %s", path, err, response.Body)
	}
}

func (o openSearchIndex) deleteDocument(id int64) {
	o.ExpectStatus(http.StatusOK, http.MethodDelete, fmt.Sprint("/", o.name, "/_doc/", id, "?refresh=true"), nil)
}

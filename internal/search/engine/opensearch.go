package engine

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/opensearch-project/opensearch-go/v5"

	"aftersave/internal/database"
)

// openSearchIndexDefinition applies only to an index that does not exist yet. With dynamic mapping alone, a price
// would be text, and a first product named "2027-01-01" would make the name a date.
//
//go:embed opensearch_index.json
var openSearchIndexDefinition []byte

// openSearchClient implements client. Each write carries the time of its read as the external version,
// so OpenSearch rejects a late one.
type openSearchClient struct {
	client *opensearch.Client
	index  string
}

type openSearchFailure struct {
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func (f *openSearchFailure) Error() string { return f.Type + ": " + f.Reason }

// openSearchDocument is an item of the response to a bulk, mget or search request.
type openSearchDocument struct {
	ID     string             `json:"_id"`
	Source jsontext.Value     `json:"_source"`
	Error  *openSearchFailure `json:"error"`
}

func newOpenSearchClient(target Target) (*openSearchClient, error) {
	password, _ := target.credentials.Password()
	client, err := opensearch.NewClient(opensearch.Config{
		Addresses:      []string{target.baseURL},
		Username:       target.credentials.Username(),
		Password:       password,
		Transport:      newTransport(),
		RequestTimeout: requestTimeout,
		// The queue retries, and the nodes behind the configured address may be unreachable from here.
		DisableRetry:          true,
		DiscoverNodesOnStart:  new(false),
		DiscoverNodesInterval: -1,
		NodeStatsInterval:     -1,
	})
	if err != nil {
		return nil, fmt.Errorf("create the OpenSearch client: %w", err)
	}
	return &openSearchClient{client: client, index: target.index}, nil
}

func (c *openSearchClient) closeConnections() { _ = c.client.Close() }

// sendRequest sends body to the path under the index, and decodes the response into result unless that is nil.
func (c *openSearchClient) sendRequest(ctx context.Context, method, path string, body []byte, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, "/"+c.index+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Request(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // The status is enough without it.
		return &statusError{status: response.StatusCode, message: string(message)}
	}
	if result == nil {
		return nil
	}
	return json.UnmarshalRead(response.Body, result)
}

// createMissingIndex precedes every request, because a bulk request would create the index without its mappings.
func (c *openSearchClient) createMissingIndex(ctx context.Context) error {
	err := c.sendRequest(ctx, http.MethodHead, "", nil, nil)
	if response, ok := errors.AsType[*statusError](err); !ok || response.status != http.StatusNotFound {
		return err
	}
	err = c.sendRequest(ctx, http.MethodPut, "", openSearchIndexDefinition, nil)
	if err != nil && !strings.Contains(err.Error(), "resource_already_exists_exception") {
		return fmt.Errorf("create the index: %w", err)
	}
	return nil
}

func (c *openSearchClient) postToIndex(ctx context.Context, path string, body []byte, result any) error {
	if err := c.createMissingIndex(ctx); err != nil {
		return err
	}
	return c.sendRequest(ctx, http.MethodPost, path, body, result)
}

func (c *openSearchClient) writeDocuments(
	ctx context.Context, documents []document, readAt database.Time,
) (map[string]error, error) {
	const actionFormat = `{"%s":{"_id":%s,"version":%d,"version_type":"external_gte"}}` + "\n"
	var lines []byte
	for _, document := range documents {
		quotedID, err := jsontext.AppendQuote(nil, document.id)
		if err != nil {
			return nil, err
		}
		if document.body == nil {
			lines = fmt.Appendf(lines, actionFormat, "delete", quotedID, readAt)
		} else {
			lines = fmt.Appendf(lines, actionFormat+"%s\n", "index", quotedID, readAt, []byte(document.body))
		}
	}
	var result struct {
		Items []map[string]openSearchDocument `json:"items"`
	}
	// The response has the status 200 also if items failed.
	const path = "/_bulk?refresh=true&filter_path=items.*._id,items.*.error"
	if err := c.postToIndex(ctx, path, lines, &result); err != nil {
		return nil, err
	}
	if len(result.Items) != len(documents) {
		return nil, fmt.Errorf("the response has %d items for %d documents", len(result.Items), len(documents))
	}
	documentErrs := map[string]error{}
	for _, itemsByAction := range result.Items {
		for _, item := range itemsByAction {
			if item.Error != nil {
				documentErrs[item.ID] = item.Error
			}
		}
	}
	return documentErrs, nil
}

func (c *openSearchClient) readDocuments(ctx context.Context, ids []int64) (map[string]jsontext.Value, error) {
	query, err := json.Marshal(map[string][]int64{"ids": ids}, json.StringifyNumbers(true))
	if err != nil {
		return nil, err
	}
	var result struct {
		Documents []openSearchDocument `json:"docs"`
	}
	if err := c.postToIndex(ctx, "/_mget", query, &result); err != nil {
		return nil, err
	}
	bodies := make(map[string]jsontext.Value, len(ids))
	for _, stored := range result.Documents {
		if stored.Error != nil {
			return nil, stored.Error
		}
		if stored.Source != nil {
			bodies[stored.ID] = stored.Source
		}
	}
	return bodies, nil
}

func (c *openSearchClient) listIDsOutside(ctx context.Context, lastID int64) ([]string, error) {
	const queryFormat = `{"size":%d,"_source":false,"query":{"bool":{"must_not":{"range":{"id":{"gte":1,"lte":%d}}}}}}`
	var result struct {
		Hits struct {
			Hits []openSearchDocument `json:"hits"`
		} `json:"hits"`
	}
	query := fmt.Appendf(nil, queryFormat, maxListedIDs, lastID)
	err := c.postToIndex(ctx, "/_search?allow_partial_search_results=false", query, &result)
	ids := make([]string, len(result.Hits.Hits))
	for i, hit := range result.Hits.Hits {
		ids[i] = hit.ID
	}
	return ids, err
}

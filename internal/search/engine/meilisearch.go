package engine

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/meilisearch/meilisearch-go"

	"aftersave/internal/database"
)

const (
	taskPollInterval = 10 * time.Millisecond
	indexNotFound    = "index_not_found"
)

// meilisearchClient implements client. Meilisearch keeps no versions, so it applies a late write.
type meilisearchClient struct {
	service meilisearch.ServiceManager
	index   meilisearch.IndexManager
}

func newMeilisearchClient(target Target) *meilisearchClient {
	key := target.credentials.Username()
	if password, hasPassword := target.credentials.Password(); hasPassword {
		key = strings.TrimPrefix(key+":"+password, ":")
	}
	service := meilisearch.New(target.baseURL,
		meilisearch.WithAPIKey(key),
		meilisearch.WithCustomClient(&http.Client{Transport: newTransport(), Timeout: requestTimeout}),
		meilisearch.DisableRetries(),
	)
	return &meilisearchClient{service: service, index: service.Index(target.index)}
}

func (c *meilisearchClient) closeConnections() { c.service.Close() }

func (c *meilisearchClient) writeDocuments(
	ctx context.Context, documents []document, _ database.Time,
) (map[string]error, error) {
	var lines []byte
	var deletedIDs []string
	for _, document := range documents {
		if document.body == nil {
			deletedIDs = append(deletedIDs, document.id)
		} else {
			lines = append(append(lines, document.body...), '\n')
		}
	}
	if len(lines) > 0 {
		task, err := c.index.AddDocumentsNdjson(ctx, lines, &meilisearch.DocumentOptions{PrimaryKey: new("id")})
		if err := c.waitForTask(ctx, task, err); err != nil {
			return nil, err
		}
	}
	if len(deletedIDs) == 0 {
		return nil, nil
	}
	task, err := c.index.DeleteDocuments(ctx, deletedIDs, nil)
	return nil, c.waitForTask(ctx, task, err, indexNotFound)
}

// waitForTask takes the results of a request that enqueues a task. It returns nil once the task has succeeded,
// or has failed with one of ignoredCodes.
func (c *meilisearchClient) waitForTask(
	ctx context.Context, enqueued *meilisearch.TaskInfo, requestErr error, ignoredCodes ...meilisearch.APIErrCode,
) error {
	if requestErr != nil {
		return convertMeilisearchError(requestErr)
	}
	task, err := c.index.WaitForTask(ctx, enqueued.TaskUID, taskPollInterval)
	if err != nil {
		return fmt.Errorf("wait for task %d: %w", enqueued.TaskUID, convertMeilisearchError(err))
	}
	if task.Status != meilisearch.TaskStatusSucceeded && !slices.Contains(ignoredCodes, task.Error.Code) {
		return fmt.Errorf("task %d has the status %s: %s", enqueued.TaskUID, task.Status, task.Error.Message)
	}
	return nil
}

// convertMeilisearchError returns the cause of err, whose own text can contain the entire request.
func convertMeilisearchError(err error) error {
	clientErr, ok := errors.AsType[*meilisearch.Error](err)
	switch {
	case !ok:
		return err
	case clientErr.OriginError != nil:
		return clientErr.OriginError
	}
	return &statusError{status: clientErr.StatusCode, message: clientErr.APIError.Message}
}

func (c *meilisearchClient) readDocuments(ctx context.Context, ids []int64) (map[string]jsontext.Value, error) {
	filter := "id IN [" + strings.Trim(database.FormatIDList(ids), "()") + "]"
	hits, err := c.fetchDocuments(ctx, &meilisearch.DocumentsQuery{Filter: filter, Limit: int64(len(ids))})
	if err != nil {
		return nil, err
	}
	bodies := make(map[string]jsontext.Value, len(hits))
	for _, hit := range hits {
		bodies[getHitID(hit)], err = json.Marshal(hit)
		if err != nil {
			return nil, fmt.Errorf("encode document %s: %w", getHitID(hit), err)
		}
	}
	return bodies, nil
}

func (c *meilisearchClient) listIDsOutside(ctx context.Context, lastID int64) ([]string, error) {
	hits, err := c.fetchDocuments(ctx, &meilisearch.DocumentsQuery{
		Filter: fmt.Sprintf("NOT id 1 TO %d", lastID), Fields: []string{"id"}, Limit: maxListedIDs,
	})
	ids := make([]string, len(hits))
	for i, hit := range hits {
		ids[i] = getHitID(hit)
	}
	return ids, err
}

// getHitID needs no unescaping, because Meilisearch allows only letters, digits, - and _ in an id.
func getHitID(hit meilisearch.Hit) string { return strings.Trim(string(hit["id"]), `"`) }

// fetchDocuments runs a query that filters on id.
func (c *meilisearchClient) fetchDocuments(
	ctx context.Context, query *meilisearch.DocumentsQuery,
) (meilisearch.Hits, error) {
	if err := c.makeIDFilterable(ctx); err != nil {
		return nil, fmt.Errorf("make id filterable: %w", err)
	}
	var result meilisearch.DocumentsResult
	if err := c.index.GetDocuments(ctx, query, &result); err != nil {
		return nil, convertMeilisearchError(err)
	}
	return result.Results, nil
}

// makeIDFilterable adds id to the filterable attributes of the index, which the shop may replace at any time.
// It creates a missing index.
func (c *meilisearchClient) makeIDFilterable(ctx context.Context) error {
	attributes, err := c.index.GetFilterableAttributes(ctx)
	if clientErr, ok := errors.AsType[*meilisearch.Error](err); ok && clientErr.APIError.Code == indexNotFound {
		attributes = new([]any)
	} else if err != nil {
		return convertMeilisearchError(err)
	}
	if slices.Contains(*attributes, "id") {
		return nil
	}
	task, err := c.index.UpdateFilterableAttributes(ctx, new(append(*attributes, "id")))
	return c.waitForTask(ctx, task, err)
}

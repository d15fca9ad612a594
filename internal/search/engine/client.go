package engine

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"aftersave/internal/database"
)

const (
	requestTimeout = time.Minute
	// maxListedIDs is the largest result that OpenSearch returns by default.
	maxListedIDs = 10_000
)

// document is the state that the index should have for one id.
type document struct {
	// id is a product id in decimal, or the id of a document that another program wrote.
	id string
	// body is nil if the index must not contain the document.
	body jsontext.Value
}

// client is the part of a search engine's API that an Engine uses.
type client interface {
	// writeDocuments returns once searches show documents, which were read from the database after readAt.
	// Its first result holds the errors of single documents, by id.
	writeDocuments(ctx context.Context, documents []document, readAt database.Time) (map[string]error, error)
	// readDocuments returns the bodies of those of ids that the index contains, by id.
	readDocuments(ctx context.Context, ids []int64) (map[string]jsontext.Value, error)
	// listIDsOutside returns up to maxListedIDs ids that are not numbers from 1 to lastID.
	listIDsOutside(ctx context.Context, lastID int64) ([]string, error)
	closeConnections()
}

func newClient(target Target) (client, error) {
	if target.product == "meilisearch" {
		return newMeilisearchClient(target), nil
	}
	return newOpenSearchClient(target)
}

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	return transport
}

// statusError is a response of the engine that reports a failure.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%d %s: %s", e.status, http.StatusText(e.status), e.message)
}

// mayApplyLater reports whether the request that failed with err can still reach the engine, after a newer write.
func mayApplyLater(err error) bool {
	if response, ok := errors.AsType[*statusError](err); ok {
		return response.status == http.StatusBadGateway || response.status == http.StatusGatewayTimeout
	}
	networkErr, isNetworkErr := errors.AsType[net.Error](err)
	return errors.Is(err, context.Canceled) || isNetworkErr && networkErr.Timeout()
}

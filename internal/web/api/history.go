package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/internal/web/view"
	"aftersave/product"
)

const historyPath = productPath + "/history"

// HistoryEntry is one save of a product.
type HistoryEntry struct {
	Version   int64                  `json:"version"`
	ChangedAt database.Time          `json:"changed_at" format:"date-time"`
	Actor     string                 `json:"actor" doc:"An API key's name, token, or an outbox row's actor. Empty if unknown."`
	Source    product.Source         `json:"source" doc:"api, admin, import, view or sale."`
	Created   bool                   `json:"created"`
	Deleted   bool                   `json:"deleted"`
	Changes   map[string]FieldChange `json:"changes"`
}

// FieldChange holds two values of one field, as the product has them. A value is null if there was no product.
type FieldChange struct {
	From json.RawMessage `json:"from"`
	To   json.RawMessage `json:"to"`
}

type historyOutput = bodyOutput[Page[HistoryEntry]]

type historyInput struct {
	Pagination
	ProductID int64 `path:"id"`
}

// RegisterHistoryRoute registers GET /products/{id}/history.
func (s *Server) RegisterHistoryRoute(catalog *product.Catalog) {
	operation := huma.Operation{
		OperationID: "list-history", Summary: "List a product's changes of the last 30 days, newest first",
		Method: http.MethodGet, Path: historyPath, Tags: []string{"Products"},
	}
	registerTypedRoute(s, operation, func(ctx context.Context, input *historyInput) (*historyOutput, error) {
		return listHistory(ctx, catalog, input)
	})
}

func listHistory(ctx context.Context, catalog *product.Catalog, input *historyInput) (*historyOutput, error) {
	beforeVersion, err := strconv.ParseUint(cmp.Or(input.Cursor, "0"), 10, 63)
	if err != nil {
		return nil, validation.NewFieldError("cursor", validation.CodeInvalidCursor, nil)
	}
	entries, nextVersion, err := catalog.ListHistory(ctx, input.ProductID, int64(beforeVersion), input.Limit)
	if err != nil {
		return nil, err
	}
	items := make([]HistoryEntry, len(entries))
	for i := range entries {
		items[i], err = newHistoryEntry(&entries[i])
		if err != nil {
			return nil, err
		}
	}
	if nextVersion == 0 {
		return buildPage(items, ""), nil
	}
	return buildPage(items, strconv.FormatInt(nextVersion, 10)), nil
}

func newHistoryEntry(entry *product.HistoryEntry) (HistoryEntry, error) {
	before, beforeErr := encodeFields(&entry.ProductBefore)
	after, afterErr := encodeFields(&entry.ProductAfter)
	changes := map[string]FieldChange{}
	for _, name := range product.ListChangedFields(&entry.ProductBefore, &entry.ProductAfter) {
		changes[name] = FieldChange{From: before[name], To: after[name]}
	}
	return HistoryEntry{
		Version:   entry.Version,
		ChangedAt: entry.SavedAt,
		Actor:     entry.Actor,
		Source:    entry.Source,
		Created:   entry.Outcome == product.Created,
		Deleted:   entry.Outcome == product.Deleted,
		Changes:   changes,
	}, cmp.Or(beforeErr, afterErr)
}

// encodeFields returns the JSON of each field of p, or nil if p is deleted.
func encodeFields(p *product.Product) (fields map[string]json.RawMessage, err error) {
	if p.Deleted {
		return nil, nil
	}
	encoded, err := json.Marshal(view.NewProduct(p))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &fields)
	return fields, err
}

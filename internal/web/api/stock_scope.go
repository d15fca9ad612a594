package api

import (
	"net/http"
	"reflect"

	"aftersave/internal/auth"
	"aftersave/product"
)

// StockLevel is the response to a key that may only set stock, and so must not read the other fields.
type StockLevel struct {
	ID      int64  `json:"id"`
	Version int64  `json:"version"`
	Stock   *int64 `json:"stock"`
	InStock bool   `json:"in_stock"`
}

// checkStockScope returns an error if change sets more than stock, and its caller lacks auth.ScopeWrite.
func checkStockScope(r *http.Request, change product.Change) error {
	if getCaller(r.Context()).HasAnyScope(auth.ScopeWrite) {
		return nil
	}
	change.Input.Stock = product.Field[*int64]{}
	if len(change.Uploads) > 0 || !reflect.ValueOf(change.Input).IsZero() {
		return auth.NewScopeError(auth.ScopeWrite)
	}
	return nil
}

func writeStockLevel(w http.ResponseWriter, p *product.Product) {
	w.Header().Set("ETag", formatETag(p.Version))
	writeJSON(w, http.StatusOK, StockLevel{ID: p.ID, Version: p.Version, Stock: p.Stock, InStock: p.IsInStock()})
}

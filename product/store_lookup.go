package product

import (
	"context"
	"fmt"
	"iter"

	"aftersave/internal/database"
)

// LookupKeys holds the values by which a row of an imported file can identify a product.
type LookupKeys struct {
	ID int64 `db:"id"`
	// ExternalID is empty if the product has none.
	ExternalID string `db:"external_id"`
	SKU        string `db:"sku"`
	Name       string `db:"name"`
}

// FindKeysByID returns the keys of the product that has id, or an empty slice if there is none.
func (c *Catalog) FindKeysByID(ctx context.Context, id int64) ([]LookupKeys, error) {
	return c.selectLookupKeys(ctx, "id = ?", id)
}

// FindKeysByExternalID returns the keys of the product that has externalID, or an empty slice if there is none.
func (c *Catalog) FindKeysByExternalID(ctx context.Context, externalID string) ([]LookupKeys, error) {
	return c.selectLookupKeys(ctx, "external_id = ?", externalID)
}

// FindKeysBySKU returns the keys of every product that has sku. SKUs are not unique.
func (c *Catalog) FindKeysBySKU(ctx context.Context, sku string) ([]LookupKeys, error) {
	return c.selectLookupKeys(ctx, "sku = ?", sku)
}

// ReadLookupKeyPages iterates over the keys of all products, in ascending order of id.
func (c *Catalog) ReadLookupKeyPages(ctx context.Context) iter.Seq2[[]LookupKeys, error] {
	getID := func(keys LookupKeys) int64 { return keys.ID }
	return database.ReadPages(0, getID, func(afterID int64) ([]LookupKeys, error) {
		return c.selectLookupKeys(ctx, "id > ? ORDER BY id LIMIT 5000", afterID)
	})
}

func (c *Catalog) selectLookupKeys(ctx context.Context, condition string, argument any) ([]LookupKeys, error) {
	var products []LookupKeys
	query := "SELECT id, COALESCE(external_id, '') AS external_id, sku, name FROM aftersave_products WHERE " + condition
	if err := c.db.SelectContext(ctx, &products, query, argument); err != nil {
		return nil, fmt.Errorf("select product lookup keys: %w", err)
	}
	return products, nil
}

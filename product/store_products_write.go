package product

import (
	"context"
	"database/sql"
	"encoding/json"
	"strconv"

	"aftersave/internal/database"
)

// productColumns lists the columns that a save writes. Product.buildRow and scanProduct follow its order.
const productColumns = "version, external_id, sku, name, description, price, price_order, stock, category_id, " +
	"tags, published, announced, attributes, image_count, created_at, updated_at, " +
	"group_id, sale_ends_at, packed_fields, translations"

// writeProducts deletes, then updates, then inserts, so that one product can take an external id that another
// releases in the same batch. It sets the ID of each new entry.
func writeProducts(ctx context.Context, tx *database.Tx, entries []*entry) error {
	var deletedIDs []int64
	var created, updated []*entry
	var restoredRows database.Rows
	for _, e := range entries {
		switch {
		case e.stored == nil && e.current.ID == 0:
			created = append(created, e)
		case e.current.Deleted:
			deletedIDs = append(deletedIDs, e.current.ID)
		case e.stored == nil:
			restoredRows = append(restoredRows, append([]any{e.current.ID}, e.current.buildRow()...))
		default:
			updated = append(updated, e)
		}
	}
	if err := tx.DeleteByKey(ctx, "aftersave_products", "id", deletedIDs); err != nil {
		return err
	}
	if err := updateProducts(ctx, tx, updated); err != nil {
		return err
	}
	if err := tx.Insert(ctx, "aftersave_products (id, "+productColumns+")", restoredRows); err != nil {
		return err
	}
	return insertProducts(ctx, tx, created)
}

func updateProducts(ctx context.Context, tx *database.Tx, entries []*entry) error {
	rows := make(database.Rows, len(entries))
	for i, e := range entries {
		rows[i] = append([]any{e.current.ID}, e.current.buildRow()...)
		if e.current.ExternalID == e.stored.ExternalID {
			continue
		}
		// A duplicate external id must fail. Tx.Replace could overwrite the other product instead.
		const statement = "UPDATE aftersave_products SET external_id = ? WHERE id = ?"
		if err := tx.ExecDeferred(ctx, statement, convertZeroToNull(e.current.ExternalID), e.current.ID); err != nil {
			return err
		}
	}
	return tx.Replace(ctx, "aftersave_products (id, "+productColumns+")", rows)
}

// insertProducts also inserts, and then deletes, a product that the batch both created and deleted,
// because its results and its job need an id.
func insertProducts(ctx context.Context, tx *database.Tx, entries []*entry) error {
	rows := make(database.Rows, len(entries))
	for i, e := range entries {
		rows[i] = e.current.buildRow()
	}
	ids, err := tx.InsertWithIDs(ctx, "aftersave_products ("+productColumns+")", rows)
	if err != nil {
		return err
	}
	var deletedIDs []int64
	for i, e := range entries {
		e.current.ID = ids[i]
		if e.current.Deleted {
			deletedIDs = append(deletedIDs, ids[i])
		}
	}
	return tx.DeleteByKey(ctx, "aftersave_products", "id", deletedIDs)
}

// buildRow returns the values of productColumns.
func (p *Product) buildRow() []any {
	tags := []byte("[]")
	if len(p.Tags) > 0 {
		// Marshal cannot fail for a slice of strings.
		tags, _ = json.Marshal(p.Tags)
	}
	externalID := convertZeroToNull(p.ExternalID)
	if p.Deleted {
		externalID = nil
	}
	var stock sql.NullInt64
	if p.Stock != nil {
		stock = sql.NullInt64{Int64: *p.Stock, Valid: true}
	}
	return []any{
		p.Version, externalID, p.SKU, p.Name, p.Description,
		convertZeroToNull(p.Price.text), p.Price.GetSortKey(), stock, p.CategoryID,
		string(tags), p.Status == Published, p.wasPublished, string(p.Attributes), len(p.Images),
		int64(p.CreatedAt), int64(p.UpdatedAt),
		convertZeroToNull(p.GroupID), convertZeroToNull(int64(p.SaleEndsAt)),
		convertZeroToNull(p.encodePackedFields()), convertZeroToNull(formatJSON(p.Translations, len(p.Translations))),
	}
}

// encodePackedFields returns the value of the column packed_fields, which is empty for most products.
func (p *Product) encodePackedFields() string {
	var packed fieldObject
	for _, field := range fieldTable {
		// The column category_id is enough for a product that has one category.
		if !field.isPacked || field.Name == "categories" && len(p.Categories) == 1 {
			continue
		}
		if text := field.formatValue(p); text != "" {
			packed.addField(field, text)
		}
	}
	if p.firstCreatedAt != 0 {
		packed.addMember(firstCreatedAtMember, strconv.AppendQuote(nil, formatTime(p.firstCreatedAt)))
	}
	return packed.encode()
}

func convertZeroToNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

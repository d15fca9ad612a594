package product

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"aftersave/internal/database"
)

const (
	// noLock is the lock clause of a plain read.
	noLock = ""
	// maxLookupValues limits the parameters of one query. MariaDB converts a longer list to a temporary table,
	// and SQLite's driver is slow to bind one.
	maxLookupValues = 500

	// textBytesSQL approximates Product.CountTextBytes for a stored row.
	// It is never 0, since attributes and tags are JSON.
	textBytesSQL = "OCTET_LENGTH(description) + OCTET_LENGTH(attributes) + OCTET_LENGTH(tags) + " +
		"COALESCE(OCTET_LENGTH(translations), 0)"
	// idRangeFilter takes the first id, the last id and a row limit.
	idRangeFilter = " WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?"
)

// ReadMaxID returns the highest product id, or 0 if there are no products.
func (c *Catalog) ReadMaxID(ctx context.Context) (int64, error) {
	var id int64
	if err := c.db.GetContext(ctx, &id, "SELECT COALESCE(MAX(id), 0) FROM aftersave_products"); err != nil {
		return 0, fmt.Errorf("read the highest product id: %w", err)
	}
	return id, nil
}

// FindIDByExternalID returns the id of the product that has externalID, or ErrNotFound.
func (c *Catalog) FindIDByExternalID(ctx context.Context, externalID string) (int64, error) {
	var id int64
	const query = "SELECT id FROM aftersave_products WHERE external_id = ?"
	err := c.db.GetContext(ctx, &id, query, sanitizeLookupValue(strings.TrimSpace(externalID)))
	if errors.Is(err, sql.ErrNoRows) {
		return 0, ErrNotFound
	}
	if err != nil {
		return 0, fmt.Errorf("look up an external id: %w", err)
	}
	return id, nil
}

// sanitizeLookupValue replaces invalid UTF-8, which MySQL rejects, with NUL, which no stored value contains.
func sanitizeLookupValue(value string) string { return strings.ToValidUTF8(value, "\x00") }

// ScanWithoutExternalID calls visit for each product that has no external id.
// Unless includeSKUs is set, it also skips the products that have a SKU.
func (c *Catalog) ScanWithoutExternalID(
	ctx context.Context, includeSKUs bool, visit func(id int64, sku, name string),
) error {
	query := "SELECT id, sku, name FROM aftersave_products WHERE external_id IS NULL"
	if !includeSKUs {
		query += " AND sku = ''"
	}
	err := database.ScanRows(ctx, c.db, query, nil, func(rows *sql.Rows) error {
		var id int64
		var sku, name string
		if err := rows.Scan(&id, &sku, &name); err != nil {
			return err
		}
		visit(id, sku, name)
		return nil
	})
	if err != nil {
		return fmt.Errorf("scan products without an external id: %w", err)
	}
	return nil
}

func (c *Catalog) readIDsBySKU(ctx context.Context, reader database.Reader, skus []string) ([]int64, error) {
	var ids []int64
	for chunk := range chunkDistinctValues(skus, maxLookupValues) {
		query := "SELECT id FROM aftersave_products" + c.db.Dialect.ForceIndex("aftersave_products_by_sku") +
			" WHERE sku IN " + database.BuildPlaceholders(len(chunk))
		var chunkIDs []int64
		if err := reader.SelectContext(ctx, &chunkIDs, query, database.BuildArgs(chunk)...); err != nil {
			return nil, fmt.Errorf("look up SKUs: %w", err)
		}
		ids = append(ids, chunkIDs...)
	}
	return ids, nil
}

// chunkDistinctValues yields the distinct values in sorted order, in slices of at most chunkSize.
func chunkDistinctValues(values []string, chunkSize int) iter.Seq[[]string] {
	sorted := slices.Sorted(slices.Values(values))
	return slices.Chunk(slices.Compact(sorted), chunkSize)
}

func (c *Catalog) buildIDFilter(ids []int64) string {
	return c.db.Dialect.ForcePrimaryKey() + " WHERE id IN " + database.FormatIDList(ids)
}

// readProducts returns the products of ids that exist, sorted by id and without images.
func (c *Catalog) readProducts(
	ctx context.Context, reader database.Reader, ids []int64, lockClause string,
) ([]Product, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return c.selectProducts(ctx, reader, productColumns, c.buildIDFilter(ids)+" ORDER BY id"+lockClause)
}

// readProductsInRange returns up to limit products with ids from firstID to lastID, sorted by id and without images.
func (c *Catalog) readProductsInRange(ctx context.Context, firstID, lastID int64, limit int) ([]Product, error) {
	return c.selectProducts(ctx, c.db, productColumns, idRangeFilter, firstID, lastID, limit)
}

// readSmallProducts is readProducts for those of ids whose text size is at most maxBytes.
func (c *Catalog) readSmallProducts(ctx context.Context, ids []int64, maxBytes int) ([]Product, error) {
	clauses := fmt.Sprintf("%s AND %s <= %d ORDER BY id", c.buildIDFilter(ids), textBytesSQL, maxBytes)
	return c.selectProducts(ctx, c.db, productColumns, clauses)
}

// readProductsWithoutText is readProducts without the columns that textBytesSQL counts.
func (c *Catalog) readProductsWithoutText(ctx context.Context, ids []int64) ([]Product, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	replacer := strings.NewReplacer("description", "''", "attributes", "''", "tags", "'[]'", "translations", "NULL")
	columns := replacer.Replace(productColumns)
	return c.selectProducts(ctx, c.db, columns, c.buildIDFilter(ids)+" ORDER BY id")
}

// selectProducts appends clauses to a query of columns, which must correspond to productColumns.
func (c *Catalog) selectProducts(
	ctx context.Context, reader database.Reader, columns, clauses string, args ...any,
) ([]Product, error) {
	var products []Product
	query := "SELECT id, popularity, " + columns + " FROM aftersave_products" + clauses
	err := database.ScanRows(ctx, reader, query, args, func(rows *sql.Rows) error {
		products = append(products, Product{})
		return scanProduct(rows, &products[len(products)-1])
	})
	if err != nil {
		return nil, fmt.Errorf("read products: %w", err)
	}
	return products, c.categoryCache.fillPaths(ctx, reader, products)
}

// scanProduct scans a row of selectProducts into p. It avoids sqlx's reflection because every read runs it.
func scanProduct(rows *sql.Rows, p *Product) error {
	var externalID, price, groupID sql.NullString
	var saleEndsAt sql.NullInt64
	var tags, packedFields, translations sql.RawBytes
	var published int
	err := rows.Scan(
		&p.ID, &p.Popularity, &p.Version, &externalID, &p.SKU, &p.Name, &p.Description,
		&price, &p.Price.tenThousandths, &p.Stock, &p.CategoryID,
		&tags, &published, &p.wasPublished, (*[]byte)(&p.Attributes), &p.storedImageCount,
		(*int64)(&p.CreatedAt), (*int64)(&p.UpdatedAt),
		&groupID, &saleEndsAt, &packedFields, &translations,
	)
	if err != nil {
		return err
	}
	p.ExternalID = externalID.String
	p.GroupID = groupID.String
	p.SaleEndsAt = database.Time(saleEndsAt.Int64)
	p.Price.text = price.String
	if !price.Valid {
		p.Price = Price{}
	}
	p.Attributes = QuoteDeepAttributes(p.Attributes)
	p.Status = Draft
	if published == 1 {
		p.Status = Published
	}
	var tagsErr, translationsErr error
	if string(tags) != "[]" {
		tagsErr = json.Unmarshal(tags, &p.Tags)
	}
	if len(translations) > 0 {
		translationsErr = json.Unmarshal(translations, &p.Translations)
	}
	return errors.Join(tagsErr, translationsErr, p.decodeFields(packedFields))
}

// textSizes holds the value of textBytesSQL for some products.
type textSizes struct {
	// ids is in the order of the query.
	ids       []int64
	bytesByID map[int64]int64
}

func (c *Catalog) readTextSizes(ctx context.Context, ids []int64) (textSizes, error) {
	return c.selectTextSizes(ctx, c.buildIDFilter(ids))
}

func (c *Catalog) readTextSizesInRange(ctx context.Context, firstID, lastID int64, limit int) (textSizes, error) {
	return c.selectTextSizes(ctx, idRangeFilter, firstID, lastID, limit)
}

func (c *Catalog) selectTextSizes(ctx context.Context, clauses string, args ...any) (textSizes, error) {
	var rows []struct {
		ID        int64 `db:"id"`
		TextBytes int64 `db:"text_bytes"`
	}
	query := "SELECT id, " + textBytesSQL + " AS text_bytes FROM aftersave_products" + clauses
	if err := c.db.SelectContext(ctx, &rows, query, args...); err != nil {
		return textSizes{}, fmt.Errorf("read text sizes: %w", err)
	}
	sizes := textSizes{ids: make([]int64, len(rows)), bytesByID: make(map[int64]int64, len(rows))}
	for i, row := range rows {
		sizes.ids[i] = row.ID
		sizes.bytesByID[row.ID] = row.TextBytes
	}
	return sizes, nil
}

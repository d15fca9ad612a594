package product

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"aftersave/internal/database"
)

const popularityIndex = "aftersave_products_by_popularity"

// mostPopularClause follows the table name in a query for the published products with the highest popularity.
const mostPopularClause = " WHERE published = 1 AND popularity > 0 ORDER BY popularity DESC, id DESC LIMIT ?"

// Popularity is the popularity of the product that has ID.
type Popularity struct {
	ID    int64 `db:"id"`
	Value int64 `db:"popularity"`
}

// ViewTarget contains the two keys by which a view report can identify a product.
type ViewTarget struct {
	ID int64 `db:"id"`
	// ExternalID is empty if the product has none.
	ExternalID string `db:"external_id"`
}

// ReadNames returns those products of ids that exist, in no particular order and with only the fields of selectNames.
func (c *Catalog) ReadNames(ctx context.Context, ids []int64) ([]Product, error) {
	return c.selectNames(ctx, c.buildIDFilter(ids))
}

// ListPublishedNames is ReadNames for the first limit published products after afterID, by id.
func (c *Catalog) ListPublishedNames(ctx context.Context, afterID int64, limit int) ([]Product, error) {
	// The unary plus keeps SQLite from choosing an index that starts with published.
	const filter = " WHERE id > ? AND +published = 1 ORDER BY id LIMIT ?"
	return c.selectNames(ctx, c.db.Dialect.ForcePrimaryKey()+filter, afterID, limit)
}

// ListMostPopularNames is ReadNames for the products of ListTopPopularities.
func (c *Catalog) ListMostPopularNames(ctx context.Context, limit int) ([]Product, error) {
	return c.selectNames(ctx, c.db.Dialect.ForceIndex(popularityIndex)+mostPopularClause, limit)
}

// selectNames appends clauses to a query of what suggestions need: ID, Version, Popularity, Status, ExternalID, Name,
// GroupID, GroupName, and Translations without their descriptions.
func (c *Catalog) selectNames(ctx context.Context, clauses string, args ...any) ([]Product, error) {
	const query = "SELECT id, version, popularity, CASE published WHEN 1 THEN 'published' ELSE 'draft' END," +
		" COALESCE(external_id, ''), name, COALESCE(group_id, ''), packed_fields, translations FROM aftersave_products"
	var products []Product
	err := database.ScanRows(ctx, c.db, query+clauses, args, func(rows *sql.Rows) error {
		var p Product
		var packedFields, translations sql.RawBytes
		err := rows.Scan(
			&p.ID, &p.Version, &p.Popularity, &p.Status, &p.ExternalID, &p.Name, &p.GroupID,
			&packedFields, &translations,
		)
		if err == nil && len(translations) > 0 {
			err = json.Unmarshal(translations, &p.Translations)
		}
		for language, translation := range p.Translations {
			p.Translations[language] = Translation{Name: translation.Name, GroupName: translation.GroupName}
		}
		err = errors.Join(err, p.decodeFields(packedFields))
		products = append(products, p)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read product names: %w", err)
	}
	return products, nil
}

// ListTopPopularities returns the limit most popular published products, in descending order. It omits products with
// popularity 0.
func (c *Catalog) ListTopPopularities(ctx context.Context, limit int) ([]Popularity, error) {
	query := "SELECT popularity, id FROM aftersave_products" + c.db.Dialect.ForceIndex(popularityIndex) +
		mostPopularClause
	var popularities []Popularity
	if err := c.db.SelectContext(ctx, &popularities, query, limit); err != nil {
		return nil, fmt.Errorf("list popular products: %w", err)
	}
	return popularities, nil
}

// ReadVersionsInRange returns the version of each product whose id is in [firstID, lastID], keyed by id.
func ReadVersionsInRange(ctx context.Context, reader database.Reader, firstID, lastID int64) (map[int64]int64, error) {
	var rows []struct {
		ID      int64 `db:"id"`
		Version int64 `db:"version"`
	}
	const query = "SELECT id, version FROM aftersave_products WHERE id BETWEEN ? AND ?"
	if err := reader.SelectContext(ctx, &rows, query, firstID, lastID); err != nil {
		return nil, fmt.Errorf("read product versions: %w", err)
	}
	versions := make(map[int64]int64, len(rows))
	for _, row := range rows {
		versions[row.ID] = row.Version
	}
	return versions, nil
}

// FindViewTargets returns the products that have one of ids or one of externalIDs. A product that matches both
// lists is returned twice.
func (c *Catalog) FindViewTargets(ctx context.Context, ids []int64, externalIDs []string) ([]ViewTarget, error) {
	const selectWhere = "SELECT id, COALESCE(external_id, '') AS external_id FROM aftersave_products WHERE "
	query := selectWhere + "id IN " + database.FormatIDList(ids) +
		" UNION ALL " + selectWhere + "external_id IN " + database.BuildPlaceholders(len(externalIDs))
	var targets []ViewTarget
	if err := c.db.SelectContext(ctx, &targets, query, database.BuildArgs(externalIDs)...); err != nil {
		return nil, fmt.Errorf("find viewed products: %w", err)
	}
	return targets, nil
}

// UpdatePopularities sets the popularity of the product ids[i] to popularities[i], without changing its version.
// The ids parameter must not be empty.
func UpdatePopularities(ctx context.Context, tx *database.Tx, ids, popularities []int64) error {
	var cases strings.Builder
	for i, id := range ids {
		fmt.Fprintf(&cases, " WHEN %d THEN %d", id, popularities[i])
	}
	statement := "UPDATE aftersave_products" + tx.Dialect.ForcePrimaryKey() +
		" SET popularity = CASE id" + cases.String() + " END WHERE id IN " + database.FormatIDList(ids)
	if _, err := tx.ExecContext(ctx, statement); err != nil {
		return fmt.Errorf("update product popularities: %w", err)
	}
	return nil
}

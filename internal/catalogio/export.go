package catalogio

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/database"
	"aftersave/internal/images/storage"
	"aftersave/product"
)

// JSONLines is the only export format that package spreadsheet does not write.
const JSONLines spreadsheet.Format = "jsonl"

// ExportOptions holds the options of an export.
type ExportOptions struct {
	Format spreadsheet.Format
	// BaseURL is the URL of this installation from which an importer downloads the images.
	BaseURL string
	// LinkLifetime is the lifetime of the signed image links, which need no token.
	LinkLifetime time.Duration
}

// GetContentType returns the media type of the export.
func (e ExportOptions) GetContentType() string {
	if e.Format == JSONLines {
		return "application/x-ndjson"
	}
	return e.Format.GetContentType()
}

// Exporter writes the catalogue in a form that Importer reads back.
type Exporter struct {
	catalog   *product.Catalog
	store     *storage.Store
	catalogID uint32
	codec     rowKeyCodec
}

// NewExporter returns an exporter that links to the originals in store.
func NewExporter(catalog *product.Catalog, store *storage.Store) *Exporter {
	return &Exporter{catalog: catalog, store: store, catalogID: catalog.ComputeID(), codec: newRowKeyCodec()}
}

// exportedProduct is one line of a JSON Lines export. The product's id is only in RowKey, because an import
// would read an id column as the external id.
type exportedProduct struct {
	ExternalID  *string         `json:"external_id"`
	SKU         string          `json:"sku"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Price       *string         `json:"price"`
	Stock       *int64          `json:"stock"`
	Category    string          `json:"category"`
	Tags        []string        `json:"tags"`
	Status      product.Status  `json:"status"`
	Attributes  json.RawMessage `json:"attributes"`
	ImageURLs   []string        `json:"image_urls"`

	Brand           string          `json:"brand"`
	CompareAtPrice  *string         `json:"compare_at_price"`
	SaleEndsAt      *string         `json:"sale_ends_at"`
	Backorder       bool            `json:"backorder"`
	OtherCategories []string        `json:"other_categories"`
	GroupID         *string         `json:"group_id"`
	GroupName       string          `json:"group_name"`
	Options         json.RawMessage `json:"options"`
	Translations    json.RawMessage `json:"translations"`
	ImageAlts       json.RawMessage `json:"image_alts"`
	CreatedAt       database.Time   `json:"created_at"`

	RowKey string `json:"aftersave_row"`
}

// WriteCatalog streams every product, drafts included, oldest first.
func (x *Exporter) WriteCatalog(ctx context.Context, out io.Writer, export ExportOptions) error {
	if export.Format == JSONLines {
		return x.writeJSON(ctx, out, export)
	}
	var columns []spreadsheet.Column
	for f := range productFieldCount {
		columns = append(columns, spreadsheet.Column{
			Name: f.String(), IsNumeric: numberFields.has(f), IsCode: f == externalID || f == sku || f == groupID,
		})
	}
	columns = append(columns, spreadsheet.Column{Name: rowKey.String()})
	return spreadsheet.Write(out, export.Format, columns, func(emit func([]string) error) error {
		return x.forEachProduct(ctx, func(p *product.Product) error {
			cells := make([]string, productFieldCount, len(columns))
			for f := range textFields.iterateFields() {
				cells[f] = formatCell(p, f)
			}
			links := x.buildImageLinks(p, export)
			cells[images] = strings.Join(links, "\n")
			return emit(append(cells, x.formatRowKey(p, links)))
		})
	})
}

func (x *Exporter) formatRowKey(p *product.Product, links []string) string {
	exported := newBaseline(x.catalogID, p, strings.Join(links, "\n"))
	return x.codec.formatKey(&exported)
}

func (x *Exporter) writeJSON(ctx context.Context, out io.Writer, export ExportOptions) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	convertEmptyToNil := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	err := x.forEachProduct(ctx, func(p *product.Product) error {
		links := x.buildImageLinks(p, export)
		return encoder.Encode(exportedProduct{
			ExternalID:  convertEmptyToNil(p.ExternalID),
			SKU:         p.SKU,
			Name:        p.Name,
			Description: p.Description,
			Price:       convertEmptyToNil(p.Price.String()),
			Stock:       p.Stock,
			Category:    p.Category,
			Tags:        append([]string{}, p.Tags...),
			Status:      p.Status,
			Attributes:  p.Attributes,
			ImageURLs:   links,

			Brand:           p.Brand,
			CompareAtPrice:  convertEmptyToNil(p.CompareAtPrice.String()),
			SaleEndsAt:      convertEmptyToNil(formatCell(p, saleEndsAt)),
			Backorder:       p.Backorder,
			OtherCategories: append([]string{}, p.GetOtherCategories()...),
			GroupID:         convertEmptyToNil(p.GroupID),
			GroupName:       p.GroupName,
			Options:         formatJSONField(p, options),
			Translations:    formatJSONField(p, translations),
			ImageAlts:       formatJSONField(p, imageAlts),
			CreatedAt:       p.CreatedAt,

			RowKey: x.formatRowKey(p, links),
		})
	})
	if err != nil {
		return err
	}
	return buffered.Flush()
}

// formatJSONField returns the cell of f, which is JSON, or null if it is empty.
func formatJSONField(p *product.Product, f field) json.RawMessage {
	return json.RawMessage(cmp.Or(formatCell(p, f), "null"))
}

// forEachProduct reads the products in pages, so a slow client holds no database connection.
func (x *Exporter) forEachProduct(ctx context.Context, visit func(*product.Product) error) error {
	last, err := x.catalog.ReadMaxID(ctx)
	if err != nil {
		return err
	}
	for p, err := range x.catalog.ScanProducts(ctx, 0, last) {
		if err != nil {
			return err
		}
		if err := visit(&p); err != nil {
			return err
		}
	}
	return nil
}

// buildImageLinks returns a signed link for each stored image of p, and the source URL of each other image.
func (x *Exporter) buildImageLinks(p *product.Product, export ExportOptions) []string {
	listed := p.GetListedImages()
	links := make([]string, len(listed))
	for i, image := range listed {
		links[i] = buildImageReference(image)
		if image.MIME != "" {
			signedPath := x.store.SignOriginalPath(image.ID, export.LinkLifetime)
			links[i] = strings.TrimSuffix(export.BaseURL, "/") + signedPath
		}
	}
	return links
}

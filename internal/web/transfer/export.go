package transfer

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"aftersave/internal/catalogio"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
	"aftersave/internal/web/problem"
)

const (
	// DefaultLinkLifetime is the default of the query parameter links_valid.
	DefaultLinkLifetime = "24h"
	maxLinkLifetime     = 30 * 24 * time.Hour
)

// ListExportFormats returns the values of the query parameter format.
func ListExportFormats() []spreadsheet.Format {
	return []spreadsheet.Format{spreadsheet.CSV, spreadsheet.TSV, spreadsheet.XLSX, catalogio.JSONLines}
}

// SendExport responds with an export of all products. It returns an error only if it has written nothing.
// If publicURL is empty, image URLs default to the host of r.
func SendExport(w http.ResponseWriter, r *http.Request, exporter *catalogio.Exporter, publicURL string) error {
	export, err := parseExportQuery(r.URL.Query(), cmp.Or(publicURL, getRequestOrigin(r)))
	if err != nil {
		return err
	}
	return SendFile(w, "products."+string(export.Format), export.GetContentType(), func(output io.Writer) error {
		return exporter.WriteCatalog(r.Context(), output, export)
	})
}

func getRequestOrigin(r *http.Request) string {
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func parseExportQuery(query url.Values, defaultBaseURL string) (catalogio.ExportOptions, error) {
	export := catalogio.ExportOptions{
		Format:  cmp.Or(spreadsheet.Format(query.Get("format")), spreadsheet.CSV),
		BaseURL: cmp.Or(query.Get("base_url"), defaultBaseURL),
	}
	if !slices.Contains(ListExportFormats(), export.Format) {
		return export, problem.NewQueryError("format", validation.CodeExportFormatInvalid, nil)
	}
	baseURL, err := url.Parse(export.BaseURL)
	if err != nil || baseURL.Host == "" || (baseURL.Scheme != "http" && baseURL.Scheme != "https") {
		return export, problem.NewQueryError("base_url", validation.CodeExportBaseURLInvalid, nil)
	}
	linkLifetime, err := time.ParseDuration(cmp.Or(query.Get("links_valid"), DefaultLinkLifetime))
	if err != nil || linkLifetime <= 0 || linkLifetime > maxLinkLifetime {
		return export, problem.NewQueryError("links_valid", validation.CodeExportLinkLifetimeInvalid, nil)
	}
	export.LinkLifetime = linkLifetime
	return export, nil
}

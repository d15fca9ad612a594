package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/catalogio"
	"aftersave/internal/web/transfer"
)

// RegisterExportRoutes registers GET /export. If publicURL is empty, image URLs default to the request's host.
func (s *Server) RegisterExportRoutes(exporter *catalogio.Exporter, publicURL string) {
	s.registerRawRoute(describeExport(), func(w http.ResponseWriter, r *http.Request) error {
		return transfer.SendExport(w, r, exporter, publicURL)
	})
}

func describeExport() huma.Operation {
	var formatNames []any
	mediaTypes := map[string]*huma.MediaType{}
	for _, format := range transfer.ListExportFormats() {
		formatNames = append(formatNames, string(format))
		contentType := catalogio.ExportOptions{Format: format}.GetContentType()
		mediaTypes[contentType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
	return huma.Operation{
		OperationID: "export-products",
		Summary:     "Export every product",
		Description: "Importing the file back applies only the edited cells; in another installation it gives the " +
			"same catalogue. Its image links need no token until they expire.",
		Method: http.MethodGet,
		Path:   "/export",
		Tags:   []string{importExportTag},
		Parameters: []*huma.Param{{
			Name:   "format",
			In:     "query",
			Schema: &huma.Schema{Type: huma.TypeString, Enum: formatNames, Default: "csv"},
		}, {
			Name:        "links_valid",
			In:          "query",
			Description: "The lifetime of the image URLs.",
			Schema:      &huma.Schema{Type: huma.TypeString, Default: transfer.DefaultLinkLifetime},
		}, {
			Name:        "base_url",
			In:          "query",
			Description: "The prefix of the image URLs. By default --public-url, or else this request's host.",
			Schema:      &huma.Schema{Type: huma.TypeString, Format: "uri"},
		}},
		Responses: map[string]*huma.Response{"200": {Description: "OK", Content: mediaTypes}},
	}
}

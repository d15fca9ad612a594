package api

import (
	"cmp"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/notify/subscriptionio"
	"aftersave/internal/validation"
	"aftersave/internal/web/problem"
	"aftersave/internal/web/transfer"
)

// RegisterSubscriptionIORoutes registers the routes that import and export subscriptions and opt-outs.
func (s *Server) RegisterSubscriptionIORoutes(service *subscriptionio.Service) {
	s.registerRawRoute(s.describeSubscriptionImport(), func(w http.ResponseWriter, r *http.Request) error {
		return handleSubscriptionImport(w, r, service)
	})
	s.registerRawRoute(describeSubscriptionExport(), func(w http.ResponseWriter, r *http.Request) error {
		return handleSubscriptionExport(w, r, service)
	})
}

func handleSubscriptionImport(w http.ResponseWriter, r *http.Request, service *subscriptionio.Service) error {
	importFile := func(file multipart.File, header *multipart.FileHeader, values url.Values) error {
		options, err := parseSubscriptionImportOptions(values)
		if err != nil {
			return err
		}
		summary, err := service.Import(r.Context(), file, header.Size, options)
		if err != nil {
			return err
		}
		writeJSON(w, http.StatusOK, summary)
		return nil
	}
	return transfer.ReceiveUpload(w, r, importFile)
}

func handleSubscriptionExport(w http.ResponseWriter, r *http.Request, service *subscriptionio.Service) error {
	format := cmp.Or(spreadsheet.Format(r.URL.Query().Get("format")), spreadsheet.CSV)
	if !slices.Contains(listSubscriptionFormats(), format) {
		return problem.NewQueryError("format", validation.CodeSubscriptionFormatUnknown, nil)
	}
	return transfer.SendFile(w, "subscriptions."+string(format), format.GetContentType(), func(out io.Writer) error {
		return service.Export(r.Context(), out, format)
	})
}

func listSubscriptionFormats() []spreadsheet.Format {
	return []spreadsheet.Format{spreadsheet.CSV, spreadsheet.TSV, spreadsheet.XLSX}
}

// parseSubscriptionImportOptions rejects an unknown name: ignoring a misspelled opt_outs would subscribe
// the addresses that have opted out.
func parseSubscriptionImportOptions(values url.Values) (subscriptionio.Options, error) {
	options := subscriptionio.Options{Encoding: values.Get("encoding"), MapColumn: values["map_column"]}
	booleanOptions := map[string]*bool{"dry_run": &options.DryRun, "opt_outs": &options.OptOuts}
	for name := range values {
		if name == "encoding" || name == "map_column" {
			continue
		}
		target, isKnown := booleanOptions[name]
		if !isKnown {
			return options, validation.NewFieldError(name, validation.CodeSubscriptionOptionUnknown, nil)
		}
		value, err := strconv.ParseBool(values.Get(name))
		if err != nil {
			return options, validation.NewFieldError(name, validation.CodeSubscriptionOptionNotBoolean, nil)
		}
		*target = value
	}
	return options, nil
}

func (s *Server) describeSubscriptionImport() huma.Operation {
	properties := map[string]*huma.Schema{
		"file":     {Type: huma.TypeString, Format: "binary"},
		"dry_run":  {Type: huma.TypeBoolean, Description: "Only report what would happen."},
		"opt_outs": {Type: huma.TypeBoolean, Description: "Every address in the file has unsubscribed."},
		"encoding": {Type: huma.TypeString, Description: "The encoding of a file that is not UTF-8, such as cp949."},
		"map_column": {
			Type:        huma.TypeArray,
			Items:       &huma.Schema{Type: huma.TypeString},
			Description: "COLUMN=field reads a column as that field, and COLUMN=ignore excludes it. Repeatable.",
		},
	}
	formSchema := &huma.Schema{Type: huma.TypeObject, Required: []string{"file"}, Properties: properties}
	return huma.Operation{
		OperationID: "import-subscriptions",
		Summary:     "Import subscriptions and opt-outs",
		Description: "The response is sent when the import has completed. The import is idempotent. " +
			"An unrecognized column or consent value, or an ambiguous product id, gives 422 and stores nothing.",
		Method: http.MethodPost,
		Path:   "/subscriptions/import",
		Tags:   []string{"Subscriptions"},
		RequestBody: &huma.RequestBody{
			Required: true,
			Content:  map[string]*huma.MediaType{"multipart/form-data": {Schema: formSchema}},
		},
		Responses: describeResponses[subscriptionio.Summary](s, http.StatusOK),
	}
}

func describeSubscriptionExport() huma.Operation {
	var formatNames []any
	mediaTypes := map[string]*huma.MediaType{}
	for _, format := range listSubscriptionFormats() {
		formatNames = append(formatNames, string(format))
		fileSchema := &huma.Schema{Type: huma.TypeString, Format: "binary"}
		mediaTypes[format.GetContentType()] = &huma.MediaType{Schema: fileSchema}
	}
	return huma.Operation{
		OperationID: "export-subscriptions",
		Summary:     "Export opt-outs and active subscriptions",
		Method:      http.MethodGet,
		Path:        "/subscriptions/export",
		Tags:        []string{"Subscriptions"},
		Parameters: []*huma.Param{{
			Name:   "format",
			In:     "query",
			Schema: &huma.Schema{Type: huma.TypeString, Enum: formatNames, Default: "csv"},
		}},
		Responses: map[string]*huma.Response{"200": {Description: "OK", Content: mediaTypes}},
	}
}

package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/catalogio"
	"aftersave/internal/web/transfer"
)

const importExportTag = "Import and export"

type importRoutes struct{ importer *catalogio.Importer }

type getImportInput struct {
	ID     int64 `path:"id"`
	Cursor int   `query:"cursor" minimum:"0" doc:"The next_cursor of an earlier response."`
}

type importActionInput struct {
	ID int64 `path:"id"`
}

// RegisterImportRoutes registers the routes under /imports.
func (s *Server) RegisterImportRoutes(importer *catalogio.Importer) {
	routes := importRoutes{importer: importer}
	tags := []string{importExportTag}
	s.registerRawRoute(huma.Operation{
		OperationID: "start-import",
		Summary:     "Import products from a file",
		Description: "The response is sent once the file's rows are stored. " +
			"A file that cannot be read gives an import in the state failed.",
		Method:      http.MethodPost,
		Path:        "/imports",
		Tags:        tags,
		RequestBody: describeImportForm(),
		Responses:   describeResponses[catalogio.Report](s, http.StatusAccepted),
	}, routes.startImport)
	registerTypedRoute(s, huma.Operation{
		OperationID: "list-imports",
		Summary:     "List the last 20 imports",
		Method:      http.MethodGet,
		Path:        "/imports",
		Tags:        tags,
	}, routes.listImports)
	registerTypedRoute(s, huma.Operation{
		OperationID: "get-import",
		Summary:     "Read the progress of an import",
		Method:      http.MethodGet,
		Path:        "/imports/{id}",
		Tags:        tags,
	}, routes.getImport)
	registerTypedRoute(s, huma.Operation{
		OperationID: "list-import-changes",
		Summary:     "List the products that an import changed, with their old and new values",
		Method:      http.MethodGet,
		Path:        "/imports/{id}/changes",
		Tags:        tags,
	}, routes.listChanges)
	registerTypedRoute(s, huma.Operation{
		OperationID:   "confirm-import",
		Summary:       "Apply a finished dry run",
		Method:        http.MethodPost,
		Path:          "/imports/{id}/confirm",
		Tags:          tags,
		DefaultStatus: http.StatusAccepted,
	}, newImportAction(importer.ConfirmDryRun))
	registerTypedRoute(s, huma.Operation{
		OperationID: "cancel-import",
		Summary:     "Stop one import, and keep what it has saved",
		Method:      http.MethodPost,
		Path:        "/imports/{id}/cancel",
		Tags:        tags,
	}, newImportAction(importer.CancelImport))
	registerTypedRoute(s, huma.Operation{
		OperationID:   "undo-import",
		Summary:       "Revert an import, except for what has been edited since",
		Method:        http.MethodPost,
		Path:          "/imports/{id}/undo",
		Tags:          tags,
		DefaultStatus: http.StatusAccepted,
	}, newImportAction(importer.UndoImport))
}

func (i importRoutes) startImport(w http.ResponseWriter, r *http.Request) error {
	report, err := transfer.StartImport(w, r, i.importer, false)
	if err != nil {
		return err
	}
	w.Header().Set("Location", fmt.Sprint("/imports/", report.ID))
	writeJSON(w, http.StatusAccepted, report)
	return nil
}

func (i importRoutes) listImports(ctx context.Context, _ *struct{}) (*bodyOutput[Page[catalogio.Report]], error) {
	reports, err := i.importer.ListRecentReports(ctx)
	return buildPage(reports, ""), err
}

func (i importRoutes) getImport(ctx context.Context, input *getImportInput) (*bodyOutput[catalogio.Report], error) {
	report, err := i.importer.ReadReport(ctx, input.ID, input.Cursor)
	return &bodyOutput[catalogio.Report]{Body: report}, err
}

func (i importRoutes) listChanges(
	ctx context.Context, input *getImportInput,
) (*bodyOutput[Page[catalogio.ProductChange]], error) {
	changes, nextCursor, err := i.importer.ListChanges(ctx, input.ID, input.Cursor)
	if nextCursor == 0 {
		return buildPage(changes, ""), err
	}
	return buildPage(changes, strconv.Itoa(nextCursor)), err
}

// newImportAction returns the handler of a route that applies action to the import in its path.
func newImportAction(
	action func(context.Context, int64) (catalogio.Report, error),
) func(context.Context, *importActionInput) (*bodyOutput[catalogio.Report], error) {
	return func(ctx context.Context, input *importActionInput) (*bodyOutput[catalogio.Report], error) {
		report, err := action(ctx, input.ID)
		return &bodyOutput[catalogio.Report]{Body: report}, err
	}
}

func describeImportForm() *huma.RequestBody {
	fields := map[string]*huma.Schema{
		"file": {
			Type: huma.TypeString, Format: "binary", Description: "CSV, TSV, xlsx or JSON Lines, up to 200 MB.",
		},
		"dry_run":        {Type: huma.TypeBoolean, Description: "Only report what would happen."},
		"notify":         {Type: huma.TypeBoolean, Description: "Notify subscribers of the changes."},
		"skip_images":    {Type: huma.TypeBoolean},
		"refresh_images": {Type: huma.TypeBoolean, Description: "Download each image URL again."},
		"image_base": {
			Type:        huma.TypeString,
			Description: "What relative image paths start from: a URL, or a directory within --source-image-dir.",
		},
		"map_column": {
			Type:        huma.TypeArray,
			Items:       &huma.Schema{Type: huma.TypeString},
			Description: "COLUMN=field or COLUMN=ignore. COLUMN is a header, or # and a position from 1.",
		},
		"encoding": {Type: huma.TypeString, Description: "The encoding of text that is not UTF-8, such as cp949."},
		"decimal":  {Type: huma.TypeString, Enum: []any{"point", "comma"}, Description: "The decimal separator."},
		"sheet":    {Type: huma.TypeString, Description: "The worksheet's name."},
	}
	schema := &huma.Schema{Type: huma.TypeObject, Required: []string{"file"}, Properties: fields}
	return &huma.RequestBody{
		Required: true,
		Content:  map[string]*huma.MediaType{"multipart/form-data": {Schema: schema}},
	}
}

package admin

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"aftersave/internal/catalogio"
	"aftersave/internal/validation"
	"aftersave/internal/web/form"
	"aftersave/internal/web/transfer"
)

const importsPath = "/admin/imports"

// importList is the data of imports.html. files.js checks the size of a file before it is uploaded.
type importList struct {
	RecentImports []catalogio.Report
	MaxFileBytes  int
	TooLargeError error
}

// importPage is the data of import.html.
type importPage struct {
	catalogio.Report
	// ChangeCount is the number of products that confirming a dry run would create or update.
	ChangeCount int
	// Next is the cursor of the next page of row errors, or empty on the last page.
	Next string
}

// HasUnresolvedColumns reports whether the import stopped until the user maps some columns.
func (p importPage) HasUnresolvedColumns() bool {
	return slices.ContainsFunc(p.Columns, func(column catalogio.Column) bool { return column.Unresolved })
}

func (s *Site) listImports(page *pageContext) error { return s.renderImports(page, http.StatusOK) }

func (s *Site) renderImports(page *pageContext, status int) error {
	reports, err := s.services.Importer.ListRecentReports(page.ctx)
	if err != nil {
		return err
	}
	for _, report := range reports {
		if report.State.IsActive() {
			page.scheduleRefresh(time.Second)
		}
	}
	return page.renderTemplate(status, "imports", importList{
		RecentImports: reports,
		MaxFileBytes:  catalogio.MaxFileBytes,
		TooLargeError: catalogio.ErrTooLarge,
	})
}

// startImport shows the error of an unreadable file on the form, where an option such as encoding may fix it.
// The import's own page shows an error in the columns, and lets the user map them.
func (s *Site) startImport(page *pageContext) error {
	report, err := transfer.StartImport(page.response, page.request, s.services.Importer, true)
	if err == nil && report.State == catalogio.StateFailed && !report.CanRemap {
		cause := validation.LocalizeStored(report.Errors[0].Message, page.Code)
		err = validation.NewFieldError("file", validation.CodeInvalidValue, validation.Args{"Cause": cause})
	}
	if err != nil {
		status := page.showError(err, "file", "encoding", "image_base", "sheet")
		return s.renderImports(page, status)
	}
	return page.redirectTo(buildImportPath(report.ID))
}

func (s *Site) showImport(page *pageContext) error {
	report, err := s.services.Importer.ReadReport(page.ctx, page.parsePathID("id"), int(page.parseCursor()))
	if err != nil {
		return err
	}
	// The report has only the first changes.
	if cursor, _ := strconv.ParseUint(page.GetParameter("changes"), 10, 31); cursor > 0 {
		report.Changes, report.ChangesCursor, err = s.services.Importer.ListChanges(page.ctx, report.ID, int(cursor))
		if err != nil {
			return err
		}
	}
	if report.State.IsActive() {
		page.scheduleRefresh(500 * time.Millisecond)
	} else if report.ImagesPending > 0 {
		page.scheduleRefresh(3 * time.Second)
	}
	data := importPage{Report: report, ChangeCount: report.Created + report.Updated}
	if report.NextCursor != 0 {
		data.Next = strconv.Itoa(report.NextCursor)
	}
	return page.renderTemplate(http.StatusOK, "import", data)
}

// confirmImport also succeeds for an import that is already confirmed, as it is after a double click.
func (s *Site) confirmImport(page *pageContext) error {
	importID := page.parsePathID("id")
	_, confirmErr := s.services.Importer.ConfirmDryRun(page.ctx, importID)
	if confirmErr != nil {
		report, err := s.services.Importer.ReadReport(page.ctx, importID, 0)
		if err != nil || report.DryRun {
			return confirmErr
		}
	}
	return page.redirectTo(buildImportPath(importID))
}

// cancelImport shows the import also if that has ended in the meantime.
func (s *Site) cancelImport(page *pageContext) error {
	importID := page.parsePathID("id")
	_, err := s.services.Importer.CancelImport(page.ctx, importID)
	if err != nil && !errors.Is(err, catalogio.ErrNotCancellable) {
		return err
	}
	return page.redirectTo(buildImportPath(importID))
}

// undoImport shows the import also if its undo has already started, as it has after a double click.
func (s *Site) undoImport(page *pageContext) error {
	importID := page.parsePathID("id")
	_, err := s.services.Importer.UndoImport(page.ctx, importID)
	if err != nil && !errors.Is(err, catalogio.ErrNotUndoable) {
		return err
	}
	return page.redirectTo(buildImportPath(importID))
}

// remapImport starts a new preview of the import's file, with the mapping in the form.
func (s *Site) remapImport(page *pageContext) error {
	if err := page.request.ParseForm(); err != nil {
		return form.WrapReadError(err)
	}
	options, err := catalogio.ParseForm(page.request.PostForm)
	if err != nil {
		return err
	}
	report, err := s.services.Importer.RemapColumns(page.ctx, page.parsePathID("id"), options.MapColumn)
	if err != nil {
		return err
	}
	return page.redirectTo(buildImportPath(report.ID))
}

func (s *Site) exportProducts(page *pageContext) error {
	return transfer.SendExport(page.response, page.request, s.services.Exporter, s.publicURL)
}

func buildImportPath(importID int64) string { return fmt.Sprint(importsPath, "/", importID) }

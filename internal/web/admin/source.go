package admin

import (
	"net/http"
	"time"

	"aftersave/internal/source"
)

const sourcePath = "/admin/source"

// sourcePage is the data of source.html.
type sourcePage struct {
	source.Status
	// Next is the cursor of the next page of rejected rows, or empty on the last page.
	Next string
}

func (s *Site) showSource(page *pageContext) error {
	status, err := s.services.Source.ReadStatus(page.ctx, page.GetParameter("cursor"), pageSize)
	if err != nil {
		return err
	}
	data := sourcePage{Status: status}
	if status.NextCursor != nil {
		data.Next = *status.NextCursor
	}
	page.scheduleRefresh(2 * time.Second)
	return page.renderTemplate(http.StatusOK, "source", data)
}

func (s *Site) reconcileSource(page *pageContext) error {
	allowDeletes := page.GetParameter("allow_deletes") == "true"
	if _, err := s.services.Source.RequestReconcile(page.ctx, allowDeletes); err != nil {
		return err
	}
	return page.redirectBack(sourcePath, "reconciling")
}

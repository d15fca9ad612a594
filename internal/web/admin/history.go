package admin

import (
	"net/http"
	"strconv"
	"strings"

	"aftersave/product"
)

// maxHistoryValueBytes limits each value that the page shows. The API has the whole values.
const maxHistoryValueBytes = 300

// historyPage is the data of history.html.
type historyPage struct {
	ProductID int64
	Entries   []historyRow
	Next      string
}

type historyRow struct {
	product.ChangeRecord
	IsCreation, IsDeletion bool
	Changes                []fieldChange
}

type fieldChange struct{ Field, From, To string }

func (s *Site) showHistory(page *pageContext) error {
	data := historyPage{ProductID: page.parsePathID("id")}
	beforeVersion := max(page.parseCursor(), 0)
	entries, nextVersion, err := s.services.Catalog.ListHistory(page.ctx, data.ProductID, beforeVersion, pageSize)
	if err != nil {
		return err
	}
	if nextVersion > 0 {
		data.Next = strconv.FormatInt(nextVersion, 10)
	}
	for _, entry := range entries {
		row := historyRow{
			ChangeRecord: entry.ChangeRecord,
			IsCreation:   entry.Outcome == product.Created,
			IsDeletion:   entry.Outcome == product.Deleted,
		}
		for _, name := range product.ListChangedFields(&entry.ProductBefore, &entry.ProductAfter) {
			row.Changes = append(row.Changes, fieldChange{
				Field: name,
				From:  page.formatHistoryValue(name, &entry.ProductBefore),
				To:    page.formatHistoryValue(name, &entry.ProductAfter),
			})
		}
		data.Entries = append(data.Entries, row)
	}
	return page.renderTemplate(http.StatusOK, "history", data)
}

func (p *pageContext) formatHistoryValue(name string, state *product.Product) string {
	field, isScalarOrJSON := product.FindField(name)
	switch {
	case state.Deleted:
		return ""
	case name == "status":
		return p.Labels["state"][string(state.Status)]
	case !isScalarOrJSON:
		return p.Translate("Photos: %d", len(state.GetListedImages()))
	}
	text := field.FormatText(state)
	if len(text) > maxHistoryValueBytes {
		return strings.ToValidUTF8(text[:maxHistoryValueBytes], "") + "…"
	}
	return text
}

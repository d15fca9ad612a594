package api

import (
	"encoding/json"
	"io"
	"net/http"
)

// bodyOutput is the output of a route that sets no header and has a fixed status.
type bodyOutput[T any] struct{ Body T }

// Page is the response body of a paginated list.
type Page[T any] struct {
	Items      []T     `json:"items" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Pass it as cursor to get the next page. Null on the last."`
}

// Pagination holds the pagination parameters. The input of a list embeds it.
type Pagination struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
	Cursor string `query:"cursor" maxLength:"200"`
}

// buildPage returns a response with items. An empty nextCursor marks the last page.
func buildPage[T any](items []T, nextCursor string) *bodyOutput[Page[T]] {
	page := Page[T]{Items: append([]T{}, items...)}
	if nextCursor != "" {
		page.NextCursor = &nextCursor
	}
	return &bodyOutput[Page[T]]{Body: page}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	if w.Header()["Content-Type"] == nil {
		w.Header()["Content-Type"] = []string{"application/json"}
	}
	w.WriteHeader(status)
	// Encoding fails only if the client has disconnected.
	_ = encodeJSON(w, body)
}

// encodeJSON does not escape HTML characters, so the ">" in a category path stays readable. This is safe because
// every response has the header X-Content-Type-Options: nosniff.
func encodeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

package cli

import (
	"context"
	"fmt"
	"net/http"
)

// Images is `aftersave images`.
type Images struct {
	Retry retryImages `cmd:"" help:"Try every failed image again, such as after an image host was down."`
}

type retryImages struct{ Client }

func (c *retryImages) Run(ctx context.Context, streams Streams) error {
	var retried struct{ Images int }
	if err := c.CallJSON(ctx, http.MethodPost, "/images/retry", nil, &retried); err != nil {
		return err
	}
	_, err := fmt.Fprintf(streams.Out, "Images queued again: %d.\n", retried.Images)
	return err
}

package cli

import (
	"context"
	"fmt"
	"net/http"
)

// Outbound is `aftersave outbound`.
type Outbound struct {
	Enable enableOutbound `cmd:"" help:"Let a copy of a database send mail and webhooks, the waiting ones included."`
}

type enableOutbound struct{ Client }

func (c *enableOutbound) Run(ctx context.Context, streams Streams) error {
	if err := c.CallJSON(ctx, http.MethodPost, "/outbound/enable", nil, nil); err != nil {
		return err
	}
	_, err := fmt.Fprintln(streams.Out, "Mail and webhooks are enabled.")
	return err
}

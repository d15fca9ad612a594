package cli

import (
	"context"
	"net/url"
	"time"
)

// Export is `aftersave export`.
type Export struct {
	Client
	File       string        `arg:"" optional:"" help:"The file to write. By default, standard output."`
	Format     string        `placeholder:"csv|tsv|xlsx|jsonl" help:"By default the file's extension, or csv."`
	LinksValid time.Duration `default:"24h" help:"How long the links to the images work without the token."`
	BaseURL    string        `placeholder:"URL" help:"The start of those links. By default the server's --public-url, or else --server."`
}

// Run writes the export.
func (c *Export) Run(ctx context.Context, streams Streams) error {
	query := url.Values{"links_valid": {c.LinksValid.String()}, "base_url": {c.BaseURL}}
	return c.downloadFile(ctx, streams, "/export", query, c.File, c.Format)
}

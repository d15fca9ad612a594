package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"text/tabwriter"
	"time"

	"aftersave/internal/auth"
)

// APIKeys is `aftersave api-keys`.
type APIKeys struct {
	Create createKey `cmd:"" help:"Create a key, and print its secret once."`
	List   listKeys  `cmd:"" help:"List the keys."`
	Revoke revokeKey `cmd:"" help:"Revoke a key in all processes."`
}

type createKey struct {
	Client
	Name   string       `arg:"" help:"Names the caller in logs and in the history of products."`
	Scopes []auth.Scope `required:"" aliases:"scope" env:"-" placeholder:"SCOPE" help:"Any of read, write, stock, views, subscriptions, jobs, metrics and admin, separated by commas."`
}

func (c *createKey) Run(ctx context.Context, streams Streams) error {
	var key auth.Key
	request := auth.KeyRequest{Name: c.Name, Scopes: c.Scopes}
	if err := c.CallJSON(ctx, http.MethodPost, "/api-keys", request, &key); err != nil {
		return err
	}
	fmt.Fprintf(streams.Err, "Created key %d. Its secret is shown only this once.\n", key.ID)
	_, err := fmt.Fprintln(streams.Out, key.Secret)
	return err
}

type listKeys struct {
	Client
	JSON bool `name:"json" help:"Print a JSON array."`
}

func (c *listKeys) Run(ctx context.Context, streams Streams) error {
	var page struct{ Items []auth.Key }
	if err := c.CallJSON(ctx, http.MethodGet, "/api-keys", nil, &page); err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(streams.Out).Encode(page.Items)
	}
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tNAME\tSCOPES\tLAST USED")
	for _, key := range page.Items {
		lastUse := "never"
		if key.LastUsedAt != nil {
			lastUse = key.LastUsedAt.UTC().Format(time.RFC3339)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", key.ID, key.Name, auth.JoinScopes(key.Scopes, ","), lastUse)
	}
	return table.Flush()
}

type revokeKey struct {
	Client
	ID int64 `arg:"" help:"The key's id, from api-keys list."`
}

func (c *revokeKey) Run(ctx context.Context, streams Streams) error {
	if err := c.CallJSON(ctx, http.MethodDelete, fmt.Sprint("/api-keys/", c.ID), nil, nil); err != nil {
		return err
	}
	_, err := fmt.Fprintf(streams.Out, "Revoked key %d.\n", c.ID)
	return err
}

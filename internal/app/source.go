package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-sql-driver/mysql"

	"aftersave/internal/cli"
	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/outbound"
	"aftersave/internal/source"
	"aftersave/internal/source/shopview"
	"aftersave/internal/web/view"
	"aftersave/product"
)

type sourceCommand struct {
	Validate      validateSource      `cmd:"" help:"Read the whole source view without saving, and report what is wrong. With --source-view it connects to --mysql itself; otherwise it asks the running server."`
	PrintTriggers printTriggers       `cmd:"" help:"Print the SQL of triggers that fill the outbox."`
	Reconcile     cli.ReconcileSource `cmd:"" help:"Compare the whole source view with the products now."`
}

// validateSource can open the database itself, because a view should be checked before a server first loads it.
type validateSource struct {
	cli.Client
	MySQL    string             `name:"mysql" placeholder:"DSN" help:"Use MySQL or MariaDB, not SQLite: user:password@tcp(host:3306)/database."`
	Source   source.ViewOptions `embed:""`
	Outbound outbound.Options   `embed:""`
}

func (c *validateSource) Run(ctx context.Context, streams cli.Streams) (err error) {
	var report source.Report
	switch {
	case c.Source.View != "":
		report, err = c.validateDirectly(ctx)
	case c.MySQL != "":
		err = errors.New("--source-view: name the view to validate")
	default:
		err = c.CallJSON(ctx, http.MethodPost, "/source/validate", nil, &report)
	}
	if err != nil {
		return err
	}
	return cli.PrintSourceReport(streams, report)
}

func (c *validateSource) validateDirectly(ctx context.Context) (source.Report, error) {
	if err := c.Source.CheckDatabase(c.MySQL != ""); err != nil {
		return source.Report{}, err
	}
	viewName, err := shopview.ParseName(c.Source.View)
	if err != nil {
		return source.Report{}, fmt.Errorf("--source-view: %w", err)
	}
	imageDirectory, err := openImageDirectory(c.Source)
	if err != nil {
		return source.Report{}, err
	}
	guard, err := outbound.New(c.Outbound)
	if err != nil {
		return source.Report{}, err
	}
	db, err := database.Open(ctx, database.Config{MySQL: c.MySQL, DataDirectory: c.Data})
	if err != nil {
		return source.Report{}, fmt.Errorf("--mysql: %w", err)
	}
	defer db.Close()
	validateInput := func(input product.Input) error {
		_, err := product.NormalizeInput(input, view.NewAdapter(guard))
		return err
	}
	validator := source.Validator{
		DB: db, ViewName: viewName, ImageDirectory: imageDirectory, ValidateInput: validateInput,
	}
	return validator.ValidateView(ctx)
}

func openImageDirectory(options source.ViewOptions) (imagedir.Directory, error) {
	directory, err := imagedir.New(options.ImageDirectory)
	if err != nil {
		return directory, fmt.Errorf("--source-image-dir: %w", err)
	}
	return directory, nil
}

type printTriggers struct {
	Tables []string `arg:"" name:"table:column" help:"A table, and its column that holds the external_id; add :group if it holds the group_id."`
	MySQL  string   `name:"mysql" placeholder:"DSN" help:"Names the schema of the outbox, which is aftersave by default. No connection is made."`
}

func (c *printTriggers) Run(streams cli.Streams) error {
	outboxSchema := "aftersave"
	if c.MySQL != "" {
		config, err := mysql.ParseDSN(c.MySQL)
		if err != nil || config.DBName == "" {
			// The driver's message can quote the password.
			return errors.New("--mysql: write it as user:password@tcp(host:3306)/database")
		}
		outboxSchema = config.DBName
	}
	sql, err := source.BuildTriggerSQL(outboxSchema, c.Tables)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(streams.Out, sql)
	return err
}

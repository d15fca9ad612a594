package app

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"slices"

	"aftersave/internal/cli"
	"aftersave/internal/database"
	"aftersave/internal/notify"
	"aftersave/internal/notify/subscription"
)

// optOutsCommand opens the database itself: a restored database must have its opt-outs before any server starts.
type optOutsCommand struct {
	Save  saveOptOuts  `cmd:"" help:"Write the opt-outs of the database that a restore is about to replace."`
	Apply applyOptOuts `cmd:"" help:"Add saved opt-outs to the restored database."`
}

type optOutsFlags struct {
	File  string `arg:"" help:"A CSV file of address hashes."`
	Data  string `default:"./data" placeholder:"DIR" help:"The directory of the SQLite file."`
	MySQL string `name:"mysql" placeholder:"DSN" help:"Use MySQL or MariaDB, not SQLite: user:password@tcp(host:3306)/database."`
}

type saveOptOuts struct{ optOutsFlags }

type applyOptOuts struct{ optOutsFlags }

func listOptOutColumns() []string { return []string{"email_sha256", "status"} }

func (c *saveOptOuts) Run(ctx context.Context, streams cli.Streams) error {
	db, err := c.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	records := [][]string{listOptOutColumns()}
	for address, err := range subscription.NewStore(db).ListBlockedAddresses(ctx) {
		if err != nil {
			return err
		}
		records = append(records, []string{address.SHA256, string(address.Status)})
	}
	// An existing file may be the only record of the opt-outs, if the restore has already replaced the database.
	file, err := os.OpenFile(c.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = csv.NewWriter(file).WriteAll(records)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(c.File))
	}
	_, err = fmt.Fprintf(streams.Out, "Blocked addresses saved: %d.\n", len(records)-1)
	return err
}

func (c *applyOptOuts) Run(ctx context.Context, streams cli.Streams) error {
	addresses, err := readOptOuts(c.File)
	if err != nil {
		return fmt.Errorf("read %s: %w", c.File, err)
	}
	db, err := c.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	blocklist := notify.NewBlocklist(db)
	for chunk := range slices.Chunk(addresses, subscription.MaxBatchSize) {
		if err := blocklist.BlockAddresses(ctx, chunk); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(streams.Out, "Blocked addresses applied: %d.\n", len(addresses))
	return err
}

func readOptOuts(path string) ([]subscription.BlockedAddress, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || !slices.Equal(records[0], listOptOutColumns()) {
		return nil, errors.New("the file was not written by `aftersave opt-outs save`")
	}
	var addresses []subscription.BlockedAddress
	for index, record := range records[1:] {
		lineNumber := index + 2
		status := subscription.Status(record[1])
		if status != subscription.StatusUnsubscribed && status != subscription.StatusDisabled {
			return nil, fmt.Errorf("line %d: status %q is neither unsubscribed nor disabled", lineNumber, status)
		}
		address, err := subscription.ParseBlockedAddress("", record[0], status)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", lineNumber, err)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func (f *optOutsFlags) openDatabase(ctx context.Context) (*database.DB, error) {
	db, err := database.Open(ctx, database.Config{MySQL: f.MySQL, DataDirectory: f.Data, MustExist: true})
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	return db, nil
}

package source

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Options holds the flags of the source view.
type Options struct {
	ViewOptions       `embed:""`
	ReconcileInterval time.Duration `default:"15m" help:"How often to compare the whole source view with the products. 0 turns that off."`
	MaxDeletes        DeleteLimit   `name:"source-max-deletes" default:"10%" placeholder:"N" help:"A reconcile that would delete more products (a count or a percentage), and over 10, deletes none."`
}

// ViewOptions holds the flags that locate the shop's data.
type ViewOptions struct {
	View           string `name:"source-view" placeholder:"VIEW" help:"Read the products from this view or table of the shop's, such as shop.catalog. Needs --mysql."`
	ImageDirectory string `name:"source-image-dir" placeholder:"DIR" help:"The root of the paths in image_files. Nothing outside it is read."`
}

// CheckValues returns an error that names the first flag with an invalid value.
func (o Options) CheckValues(usesMySQL bool) error {
	if o.ReconcileInterval < 0 {
		return errors.New("--reconcile-interval: must not be negative")
	}
	return o.CheckDatabase(usesMySQL)
}

// CheckDatabase returns an error if a view is given for SQLite.
func (o ViewOptions) CheckDatabase(usesMySQL bool) error {
	if o.View != "" && !usesMySQL {
		return errors.New("--source-view: needs --mysql, because the shop's transaction must write to " +
			"aftersave_outbox on the same MySQL or MariaDB server; SQLite cannot offer that")
	}
	return nil
}

// minGuardedDeletes is the number of deletes that no limit holds back, so that a small shop can delete products.
const minGuardedDeletes = 10

// DeleteLimit is the value of --source-max-deletes.
type DeleteLimit struct {
	amount       float64
	isPercentage bool
}

// UnmarshalText parses a count such as 500, or a percentage such as 10%.
func (l *DeleteLimit) UnmarshalText(text []byte) error {
	number, isPercentage := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	amount, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	isValidCount := !isPercentage && amount >= 0 && amount == float64(int64(amount))
	isValidPercentage := isPercentage && amount >= 0 && amount <= 100
	if err != nil || !isValidCount && !isValidPercentage {
		return fmt.Errorf("%q is neither a count such as 500, nor a percentage from 0%% to 100%%", text)
	}
	*l = DeleteLimit{amount: amount, isPercentage: isPercentage}
	return nil
}

// computeMaximum returns the number of products that a reconcile may delete out of productCount.
func (l DeleteLimit) computeMaximum(productCount int64) int64 {
	maximum := l.amount
	if l.isPercentage {
		maximum = l.amount * float64(productCount) / 100
	}
	return max(int64(maximum), minGuardedDeletes)
}

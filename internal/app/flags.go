package app

import (
	"cmp"
	"errors"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"time"

	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/notify"
	"aftersave/internal/outbound"
	"aftersave/internal/source"
	"aftersave/internal/web/api"
	"aftersave/jobs"
)

// processFlags holds the flags that serve and work share.
type processFlags struct {
	Data             string        `default:"./data" placeholder:"DIR" help:"Directory for the SQLite file, the images and the generated token."`
	MySQL            string        `name:"mysql" placeholder:"DSN" help:"Use MySQL or MariaDB, not SQLite: user:password@tcp(host:3306)/database."`
	MySQLMaxConns    int           `name:"mysql-max-conns" default:"16" help:"Connections to MySQL at most, half of them for writes."`
	Redis            string        `placeholder:"URL" help:"Redis or Valkey: redis://host:6379, rediss://, redis+sentinel:// or redis+cluster://."`
	Workers          *int          `placeholder:"N" help:"Images rendered at once; by default 2 for each CPU. 0 runs no job of any kind."`
	Downloads        int           `default:"128" help:"Image URLs downloaded at once."`
	DownloadsPerHost int           `default:"16" help:"Image URLs downloaded at once from one host."`
	Deliveries       int           `default:"128" help:"Notifications sent at once."`
	Pipeline         string        `placeholder:"FILE" help:"A TOML file that declares the shop's own steps and jobs. Give every process the same one."`
	SearchEngine     string        `placeholder:"URL" help:"Keep an index equal to the published products: meilisearch://KEY@HOST:PORT/INDEX or opensearch://USER:PASSWORD@HOST:PORT/INDEX, with +https after the scheme for TLS."`
	Token            string        `help:"The API's token. By default one is made, and kept in the file token under --data."`
	PublicURL        string        `name:"public-url" placeholder:"URL" help:"Where shoppers and webhook receivers reach this server, for links."`
	LogFormat        string        `enum:"auto,json,console" default:"auto" help:"json or console. auto is console on a terminal."`
	DelayTarget      time.Duration `default:"5s" help:"A save whose job starts later than this is logged as a warning."`
	ShutdownGrace    time.Duration `default:"7s" help:"How long running requests and jobs get after SIGTERM. Jobs that need longer return to the queue."`
	Lease            time.Duration `default:"10s" help:"How long after a worker's death its jobs run again."`

	HTTP       api.Options       `embed:""`
	Source     source.Options    `embed:""`
	Storage    storage.Options   `embed:""`
	Outbound   outbound.Options  `embed:""`
	Notify     notify.Options    `embed:""`
	Thumbnails thumbnail.Options `embed:""`
}

// validate returns an error that names the first flag with an invalid value.
func (f *processFlags) validate() error {
	isNotPrintable := func(r rune) bool { return r <= ' ' || r > '~' }
	rules := []struct {
		violated bool
		message  string
	}{
		{f.Data == "", "--data: name a directory"},
		{f.MySQLMaxConns < 2, "--mysql-max-conns: must be at least 2"},
		{f.getWorkerCount() < 0 || f.getWorkerCount() > 10_000, "--workers: must be from 0 to 10000"},
		{f.Downloads < 1, "--downloads: must be at least 1"},
		{f.DownloadsPerHost < 1, "--downloads-per-host: must be at least 1"},
		{f.Deliveries < 1, "--deliveries: must be at least 1"},
		{strings.ContainsFunc(f.Token, isNotPrintable), "--token: must be printable ASCII without spaces"},
		{
			f.PublicURL != "" && isInvalidBaseURL(f.PublicURL),
			"--public-url: must be a full URL such as https://catalog.shop.example",
		},
		{f.DelayTarget <= 0, "--delay-target: must be above zero, such as 5s"},
		{f.ShutdownGrace < 0, "--shutdown-grace: must not be negative"},
		{f.Lease < 500*time.Millisecond, "--lease: must be at least 500ms"},
		{f.HTTP.MaxInFlight < 1, "--max-in-flight: must be at least 1"},
		{f.HTTP.MaxWaiting < 0, "--max-waiting: must not be negative"},
		{f.HTTP.MaxUploads < 1, "--max-uploads: must be at least 1"},
		{
			slices.ContainsFunc(f.HTTP.CORSOrigin, isInvalidOrigin),
			"--cors-origin: must be * or an origin such as https://shop.example",
		},
	}
	for _, rule := range rules {
		if rule.violated {
			return errors.New(rule.message)
		}
	}
	return cmp.Or(f.Source.CheckValues(f.MySQL != ""), f.Thumbnails.Validate())
}

func isInvalidBaseURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil {
		return true
	}
	isHTTP := parsed.Scheme == "http" || parsed.Scheme == "https"
	return !isHTTP || parsed.Host == "" || parsed.RawQuery != "" || parsed.Fragment != ""
}

func isInvalidOrigin(origin string) bool {
	parsed, err := url.Parse(origin)
	return origin != "*" && (err != nil || parsed.Host == "" || strings.Trim(parsed.Path, "/") != "")
}

func (f *processFlags) getWorkerCount() int {
	if f.Workers == nil {
		return 2 * runtime.GOMAXPROCS(0)
	}
	return *f.Workers
}

// buildSlotLimits returns nil for a process that runs no jobs.
func (f *processFlags) buildSlotLimits() map[jobs.Resource]jobs.Limit {
	if f.getWorkerCount() == 0 {
		return nil
	}
	return map[jobs.Resource]jobs.Limit{
		jobs.ResourceCPU:      {Slots: f.getWorkerCount()},
		jobs.ResourceDownload: {Slots: f.Downloads, SlotsPerHost: f.DownloadsPerHost},
		// Mail has low priority and waits for --mail-rate, so it must not use the slots that webhooks need.
		jobs.ResourceDelivery: {Slots: f.Deliveries, LowPrioritySlots: max(f.Deliveries/8, 1)},
		// Periodic jobs and imports have low priority, so one slot is always free for the work after a save.
		jobs.ResourceMaintenance: {Slots: 3},
	}
}

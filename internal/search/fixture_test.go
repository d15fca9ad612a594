package search

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/outbound"
	"aftersave/internal/redisconn"
	"aftersave/internal/search/memindex"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// fixture is a catalog whose saves run only the index step. The maintenance jobs run only when a test calls runStep.
type fixture struct {
	*Index
	t             testing.TB
	redis         *redisconn.Conn
	dataDirectory string
	stopWorkers   func()
	indexStep     func(context.Context, *jobs.Job, *product.Product) error
}

func newFixture(t testing.TB, backend testenv.Backend) *fixture {
	f := newFixtureWithoutWorkers(t, backend)
	f.startWorkers()
	return f
}

func newFixtureWithoutWorkers(t testing.TB, backend testenv.Backend) *fixture {
	db, redis := backend.Open(t)
	queue := jobs.New(db, redis, latency.NewRecorder(zap.NewNop(), time.Minute), zap.NewNop())
	guard, err := outbound.New(outbound.Options{})
	require.NoError(t, err)
	catalog := product.NewCatalog(db, redis, queue, view.NewAdapter(guard))
	t.Cleanup(catalog.Close)
	index, err := New(t.Context(), db, redis, queue, catalog)
	require.NoError(t, err)
	f := &fixture{Index: index, t: t, redis: redis, dataDirectory: backend.DataDirectory, indexStep: index.IndexProduct}
	step := jobs.Step[*product.Product]{
		Name: "index",
		Run: func(ctx context.Context, job *jobs.Job, p *product.Product) error {
			return f.indexStep(ctx, job, p)
		},
	}
	postprocess := jobs.Kind{
		Name: product.PostprocessKind,
		Plan: jobs.NewPlan(catalog.LoadForJob, step),
	}
	rebuildRange := func(ctx context.Context, job *jobs.Job) error {
		return index.RebuildRange(ctx, job.Key*RangeSize, getRangeEnd(job.Key*RangeSize))
	}
	kinds := []jobs.Kind{postprocess, {Name: RebuildKind, Plan: jobs.NewSingleStepPlan("index", rebuildRange)}}
	for name, run := range map[string]func(context.Context, *jobs.Job) error{
		RefillKind: index.RefillSuggestions, RankKind: index.RankProducts,
	} {
		kinds = append(kinds, jobs.Kind{
			Name: name, RetryPolicy: jobs.RetryBestEffort, Interval: time.Minute,
			Plan: jobs.NewSingleStepPlan("run", run),
		})
	}
	require.NoError(t, queue.RegisterKinds(kinds...))
	t.Cleanup(index.StartReplica(zap.NewNop()))
	f.stopWorkers = func() {}
	t.Cleanup(func() { f.stopWorkers() })
	return f
}

func (f *fixture) startWorkers() {
	config := jobs.WorkerConfig{}
	workers, err := f.queue.StartWorkers(f.t.Context(), config)
	require.NoError(f.t, err)
	f.stopWorkers = func() {
		workers.Stop(context.Background())
		f.stopWorkers = func() {}
	}
}

func newNamedInput(name string) product.Input { return product.Input{Name: product.NewField(name)} }

// saveChanges commits changes without waiting for their jobs.
func (f *fixture) saveChanges(changes ...product.Change) (ids []int64) {
	results, err := f.catalog.SaveAll(f.t.Context(), changes, nil)
	require.NoError(f.t, err)
	for _, result := range results {
		require.NoError(f.t, result.Err)
		ids = append(ids, result.Product.ID)
	}
	return ids
}

func (f *fixture) waitForIndexing() {
	testenv.WaitUntil(f.t, "the index step", func() bool {
		const firstJob = "(SELECT 1 FROM aftersave_jobs WHERE kind = '" + product.PostprocessKind + "' LIMIT 1) first"
		return f.countRows(firstJob) == 0
	})
}

func (f *fixture) addProducts(inputs ...product.Input) []int64 {
	changes := make([]product.Change, len(inputs))
	for i, input := range inputs {
		changes[i].Input = input
	}
	defer f.waitForIndexing()
	return f.saveChanges(changes...)
}

func (f *fixture) addNames(names ...string) []int64 {
	inputs := make([]product.Input, len(names))
	for i, name := range names {
		inputs[i] = newNamedInput(name)
	}
	return f.addProducts(inputs...)
}

func newPatch(id int64, input product.Input) product.Change {
	return product.Change{Op: product.Patch, Target: product.Target{ID: id}, Input: input}
}

func newDeletion(id int64) product.Change {
	return product.Change{Op: product.Delete, Target: product.Target{ID: id}}
}

func (f *fixture) countRows(from string) (rowCount int) {
	require.NoError(f.t, f.db.Get(&rowCount, "SELECT COUNT(*) FROM "+from))
	return rowCount
}

func (f *fixture) execSQL(statement string) {
	require.NoError(f.t, f.db.Write(f.t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(context.Background(), statement)
		return err
	}))
}

func (f *fixture) runStep(step func(context.Context, *jobs.Job) error) {
	require.NoError(f.t, step(f.t.Context(), &jobs.Job{}))
}

func newList() Request { return Request{Filter: memindex.Filter{IncludePublished: true}, Limit: 7} }

func newExactSearch(query string) Request {
	request := newList()
	request.Text = &query
	request.IsExact = true
	return request
}

func (f *fixture) findPage(request Request) Page {
	page, err := f.FindProducts(f.t.Context(), request)
	require.NoError(f.t, err)
	return page
}

// findAllPages returns the product names on all result pages of request.
func (f *fixture) findAllPages(request Request) (names []string) {
	for {
		page := f.findPage(request)
		products, err := f.catalog.LoadProducts(f.t.Context(), page.ListIDs())
		require.NoError(f.t, err)
		require.Len(f.t, products, len(page.Hits))
		for _, p := range products {
			names = append(names, p.Name)
		}
		if page.NextCursor == "" {
			return names
		}
		request.Cursor = page.NextCursor
	}
}

func (f *fixture) searchNames(query string) []string { return f.findAllPages(newExactSearch(query)) }

func (f *fixture) suggestNames(query string) (names []string) {
	found, err := f.SuggestNames(f.t.Context(), SuggestionRequest{Query: query, Limit: 10})
	require.NoError(f.t, err)
	for _, suggestion := range found {
		names = append(names, suggestion.Name)
	}
	return names
}

func (f *fixture) findInconsistentIDs() []int64 {
	lastProduct, err := f.catalog.ReadMaxID(f.t.Context())
	require.NoError(f.t, err)
	lastEntry, err := f.ReadLastIndexedID(f.t.Context())
	require.NoError(f.t, err)
	ids, err := f.VerifyRange(f.t.Context(), 0, max(lastProduct, lastEntry))
	require.NoError(f.t, err)
	return ids
}

func (f *fixture) recordViews(views ...ViewCount) {
	_, err := f.RecordViews(f.t.Context(), views)
	require.NoError(f.t, err)
	f.runStep(f.RankProducts)
}

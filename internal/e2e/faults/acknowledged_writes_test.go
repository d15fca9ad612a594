package faults

import (
	"maps"
	"slices"
	"sync"

	"aftersave/internal/web/view"
	"aftersave/product"
)

// acknowledgedWrites records every write that the server has acknowledged or rejected.
type acknowledgedWrites struct {
	mu         sync.Mutex
	products   map[int64]expectedProduct
	writeCount int
	// rejectedNames has the unique product name of each write that received status 409 or 412.
	rejectedNames []string
}

// expectedProduct is the acknowledged state of one product. No test changes a published product to a draft.
type expectedProduct struct {
	last                  view.Product
	firstPublishedVersion int64 // This is the first published version, or 0 for a draft.
	deleted               bool
}

func (p expectedProduct) isVisible() bool { return p.firstPublishedVersion > 0 && !p.deleted }

func (a *acknowledgedWrites) recordSave(productView view.Product) {
	a.recordWrite(productView.ID, func(p *expectedProduct) {
		if productView.Version > p.last.Version {
			p.last = productView
		}
		if productView.Status == product.Published &&
			(p.firstPublishedVersion == 0 || productView.Version < p.firstPublishedVersion) {
			p.firstPublishedVersion = productView.Version
		}
	})
}

func (a *acknowledgedWrites) recordDeletion(id int64) {
	a.recordWrite(id, func(p *expectedProduct) { p.deleted = true })
}

func (a *acknowledgedWrites) recordWrite(id int64, change func(*expectedProduct)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.products[id]
	change(&p)
	a.products[id] = p
	a.writeCount++
}

func (a *acknowledgedWrites) recordRejection(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rejectedNames = append(a.rejectedNames, name)
}

func (a *acknowledgedWrites) getRejectedNames() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.rejectedNames)
}

func (a *acknowledgedWrites) getExpectedProducts() map[int64]expectedProduct {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.products)
}

func (a *acknowledgedWrites) getWriteCount() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.writeCount
}

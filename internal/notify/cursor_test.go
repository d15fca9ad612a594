package notify

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func drawProduct(t *rapid.T, updatedAt database.Time) *product.Product {
	price, err := product.ParsePrice(strconv.Itoa(rapid.IntRange(1, 4).Draw(t, "price")))
	require.NoError(t, err)
	return &product.Product{
		Price:     price,
		Stock:     new(rapid.Int64Range(0, 1).Draw(t, "stock")),
		Status:    rapid.SampledFrom([]product.Status{product.Published, product.Draft}).Draw(t, "status"),
		UpdatedAt: updatedAt,
	}
}

// drawHistory returns the states of a product that starts visible, and the change records between them.
func drawHistory(t *rapid.T) (states []*product.Product, records []product.ChangeRecord) {
	states = append(states, drawProduct(t, 1))
	states[0].Status = product.Published
	for i := range rapid.IntRange(1, 10).Draw(t, "save count") {
		next := drawProduct(t, database.Time(i+2))
		records = append(records, product.ChangeRecord{
			SavedAt: next.UpdatedAt, Before: states[i].GetOffer(), After: next.GetOffer(),
		})
		states = append(states, next)
	}
	return states, records
}

// runStep updates the cursor stored in state, and returns the offer events as text.
func runStep(t *rapid.T, state *string, p *product.Product, records []product.ChangeRecord) (announced []string) {
	c, err := parseCursor(*state)
	require.NoError(t, err)
	occurrences, sequence := c.applyRecords(p, records, nil, 0)
	require.EqualValues(t, p.UpdatedAt, sequence)
	*state, err = c.encodeState()
	require.NoError(t, err)
	require.Equal(t, p.Visible(), *state == "", "only a draft stores a cursor")
	for _, o := range occurrences {
		if o.isOfferEvent() {
			announced = append(announced, o.Event.ListNames()[0]+o.OldPrice.String())
		}
	}
	return announced
}

func TestCursorComparesEachVisibleStateWithThePreviousVisibleState(t *testing.T) {
	testenv.CheckProperty(t, 500, func(t *rapid.T) {
		states, records := drawHistory(t)
		lastSeen := states[0]
		var state string
		for i, p := range states[1:] {
			var expected []string
			if p.Visible() {
				if !lastSeen.IsInStock() && p.IsInStock() {
					expected = append(expected, "product.restocked")
				}
				if p.Price.Less(lastSeen.Price) {
					expected = append(expected, "product.price_dropped"+lastSeen.Price.String())
				}
				lastSeen = p
			}
			require.Equal(t, expected, runStep(t, &state, p, records[i:i+1]))
		}
	})
}

// The model ignores drafts, and compares the product with each state that was visible since the last announcement.
func TestCursorReturnsEachValidEventOnceForBatchedSaves(t *testing.T) {
	testenv.CheckProperty(t, 1000, func(t *rapid.T) {
		states, records := drawHistory(t)
		var state string
		var processedCount, announcedIndex int
		for index := 1; index < len(states); index++ {
			if index < len(records) && rapid.Bool().Draw(t, "step is late") {
				continue
			}
			p := states[index]
			announced := runStep(t, &state, p, records[processedCount:index])
			processedCount = index
			if !p.Visible() {
				require.Empty(t, announced)
				continue
			}
			seen := slices.DeleteFunc(slices.Clone(states[announcedIndex:index+1]), func(s *product.Product) bool {
				return !s.Visible()
			})
			announcedIndex = index

			wasOutOfStock := slices.ContainsFunc(seen, func(s *product.Product) bool { return !s.IsInStock() })
			isRestocked := wasOutOfStock && p.IsInStock()
			require.Equal(t, isRestocked, slices.Contains(announced, "product.restocked"))
			drops := slices.DeleteFunc(announced, func(name string) bool { return name == "product.restocked" })
			var validDrops []string
			for _, s := range seen {
				if p.Price.Less(s.Price) {
					validDrops = append(validDrops, "product.price_dropped"+s.Price.String())
				}
			}
			require.Len(t, drops, min(len(validDrops), 1))
			require.Subset(t, validDrops, drops)
		}
	})
}

func TestSequenceIncreasesAfterAnImageResult(t *testing.T) {
	p := &product.Product{Status: product.Published, UpdatedAt: 100}
	p.Images = []product.Image{{ID: "a", State: product.ImagePending}}
	edit := []product.ChangeRecord{{SavedAt: 100, Before: p.GetOffer(), After: p.GetOffer()}}
	var c cursor
	_, first := c.applyRecords(p, edit, nil, 110)
	occurrences, _ := c.applyRecords(p, nil, nil, 120)
	require.Empty(t, occurrences, "the image is still pending")

	p.Images[0].State = product.ImageReady
	occurrences, second := c.applyRecords(p, nil, nil, 200)
	require.Equal(t, []occurrence{{Event: subscription.EventUpdated, SavedAt: 200}}, occurrences)
	require.Greater(t, second, first)
	occurrences, _ = c.applyRecords(p, nil, nil, 210)
	require.Empty(t, occurrences, "the result is announced once")

	p.UpdatedAt = 150 // committed while the step that announced the image was running
	_, third := c.applyRecords(p, edit, nil, 220)
	require.Greater(t, third, second)
}

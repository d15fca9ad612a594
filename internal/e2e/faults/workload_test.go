package faults

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

const (
	workloadClientCount = 2
	// idleInterval is the interval between a client's writes while no test is in waitForWrites.
	idleInterval       = 400 * time.Millisecond
	maxWritesPerClient = 1000
)

// workload is a set of clients that create, edit and delete products during a fault. Some writes conflict.
type workload struct {
	*fixture
	writeSignals chan struct{}
	stopped      chan struct{}
}

// runUnderLoad runs a workload before, during and after injectFault, and then calls auditState.
func (f *fixture) runUnderLoad(injectFault func(*workload)) {
	f.t.Helper()
	load := &workload{fixture: f, writeSignals: make(chan struct{}, workloadClientCount), stopped: make(chan struct{})}
	var clients sync.WaitGroup
	for client := range uint64(workloadClientCount) {
		random := rand.New(rand.NewPCG(client, uint64(f.getWriteCount())))
		clients.Go(func() { load.runClient(random) })
	}
	stop := sync.OnceFunc(func() {
		close(load.stopped)
		clients.Wait()
	})
	f.t.Cleanup(stop)
	load.waitForWrites()
	injectFault(load)
	load.waitForWrites()
	stop()
	require.NotEmpty(f.t, f.getRejectedNames())
	f.auditState()
}

// waitForWrites returns once ten more writes have been acknowledged.
func (load *workload) waitForWrites() {
	load.t.Helper()
	targetCount := load.getWriteCount() + 10
	testenv.WaitUntil(load.t, "more saves", func() bool {
		for len(load.writeSignals) < cap(load.writeSignals) {
			load.writeSignals <- struct{}{}
		}
		return load.getWriteCount() >= targetCount
	})
}

func (load *workload) runClient(random *rand.Rand) {
	productIDs := []int64{load.createConflicting()}
	for range maxWritesPerClient {
		select {
		case <-load.stopped:
			return
		case <-load.writeSignals:
		case <-time.After(idleInterval):
		}
		productIDs = load.sendRandomWrite(random, productIDs)
	}
}

// sendRandomWrite sends one write, and returns the updated productIDs of the client.
func (load *workload) sendRandomWrite(random *rand.Rand, productIDs []int64) []int64 {
	categories := []string{"Lighting", "Lighting > Desk", "Lighting > Floor", "Garden > Lanterns"}
	body := apptest.JSON{
		"name":     load.generateName(),
		"category": categories[random.IntN(len(categories))],
		"status":   "published",
	}
	// The newest products are the likeliest to have a job still running.
	recent := max(len(productIDs)-1-random.IntN(3), 0)
	switch choice := random.IntN(10); {
	case choice == 0:
		return append(productIDs, load.createProduct(apptest.BuildProductForm(load.generateName(), load.photo)))
	case choice == 1:
		body["status"] = "draft"
		return append(productIDs, load.createProduct(body))
	case choice == 2:
		return append(productIDs, load.createConflicting())
	case choice < 4 || len(productIDs) == 0:
		return append(productIDs, load.createProduct(body))
	case choice == 4:
		load.editConflicting(productIDs[recent])
		return productIDs
	case choice < 8:
		load.editProduct(productIDs[recent], body)
		return productIDs
	}
	load.deleteProduct(productIDs[recent])
	return slices.Delete(productIDs, recent, recent+1)
}

package search

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

// BenchmarkUpdate measures the system-wide CPU time of one product's job, with and without the index step.
// The difference is the cost of indexing, including that in MySQL and Redis.
func BenchmarkUpdate(b *testing.B) {
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		const productCount = 16_000
		f := newFixture(b, backend)
		changes := make([]product.Change, productCount)
		for i := range changes {
			changes[i].Input = newNamedInput(fmt.Sprint("Enamel mug ", i))
			changes[i].Input.Category = product.NewField(fmt.Sprint("Outdoor > Range ", i%40))
			changes[i].Input.Description = product.NewField("A steel mug with a rolled rim and two coats of enamel. " +
				"It is safe on a stove, a fire and in the dishwasher.")
		}
		measureJobs := func(step func(context.Context, *jobs.Job, *product.Product) error) float64 {
			f.stopWorkers()
			f.indexStep = step
			f.saveChanges(changes...)
			before := readMachineCPUSeconds(b)
			f.startWorkers()
			f.waitForIndexing()
			return (readMachineCPUSeconds(b) - before) * 1e6 / productCount
		}
		baseline := measureJobs(func(context.Context, *jobs.Job, *product.Product) error { return nil })
		b.ReportMetric(measureJobs(f.IndexProduct)-baseline, "index-cpu-µs/product")
		b.ReportMetric(baseline, "job-cpu-µs/product")
		b.ReportMetric(0, "ns/op")
	})
}

func readMachineCPUSeconds(b *testing.B) float64 {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		b.Skip("needs /proc/stat")
	}
	var user, nice, system, idle, ioWait, irq, softIRQ float64
	const format = "cpu %f %f %f %f %f %f %f"
	_, err = fmt.Sscanf(string(stat), format, &user, &nice, &system, &idle, &ioWait, &irq, &softIRQ)
	require.NoError(b, err)
	return (user + nice + system + irq + softIRQ) / 100
}

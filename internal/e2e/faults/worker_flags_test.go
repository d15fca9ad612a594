package faults

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/jobs"
)

func TestWorkerWithoutDeliveryFlagsLeavesDeliveriesToAnother(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		smtp := mailtest.StartServer(t, mailtest.Config{})
		f := newFixture(t, backend)
		server := f.startServer(append(listMailFlags(smtp), noWorkers)...)
		createSubscription(server.Client, "email", "shopper@example.com")
		unconfiguredWorker := startBinary(t, apptest.BuildArguments("work", backend)).waitForListener()
		f.createProduct(buildProductBody(f.generateName()))

		var deliveryJobs []jobs.Info
		testenv.WaitUntil(t, "both delivery jobs to be declined", func() bool {
			deliveryJobs = apptest.GetJSON[api.Page[jobs.Info]](server.Client, "/jobs?kind="+notify.DeliverKind).Items
			hasNoError := func(job jobs.Info) bool { return job.Error == "" }
			return len(deliveryJobs) == 2 && !slices.ContainsFunc(deliveryJobs, hasNoError)
		})
		for _, job := range deliveryJobs {
			require.Equal(t, jobs.StateWaiting, job.State)
			require.Zero(t, job.Attempt)
			require.Regexp(t, "--smtp|--allow-host", job.Error)
		}

		f.startWorker(listMailFlags(smtp)...)
		f.auditState()
		require.Len(t, smtp.ListReceived(), 1)
		require.Len(t, unconfiguredWorker.Log.FindLines("job started", notify.DeliverKind), 2)
	})
}

package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/testenv"
	"aftersave/latency"
	"aftersave/product"
)

func TestMissingWorkersAreDiagnosedUntilWorkerStarts(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
		server := apptest.StartServer(t, backend, "--workers", "0", "--delay-target", "1ms")
		getDiagnosis := func() latency.Diagnosis {
			return apptest.GetJSON[monitor.Report](server.Client, "/pipeline").Diagnosis
		}
		saved := server.CreateProduct(
			apptest.JSON{"name": "Cotton hoodie"}, "traceparent", "00-"+trace+"-00f067aa0ba902b7-01",
		)
		testenv.WaitUntil(t, "a late verdict", func() bool { return !getDiagnosis().OnTime })
		require.Equal(t, latency.CauseNoWorkers, getDiagnosis().Cause)
		server.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodGet, "/pipeline", nil)

		worker := apptest.StartWorker(t, backend, "--workers", "3", "--delay-target", "1ms")
		server.WaitUntilProcessed(saved.ID)
		require.Equal(t, 3, getDiagnosis().Workers)
		require.Contains(t, string(worker.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil).Body),
			`aftersave_job_delay_seconds_count{kind="product.postprocess",source="save"} 1`)
		require.Contains(t, string(server.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil).Body),
			"aftersave_save_duration_seconds_count 1")
		worker.Stop()
		require.Zero(t, getDiagnosis().Workers)

		started := worker.Log.FindLines("job started", product.PostprocessKind)[0]
		require.Equal(t, trace, started["request_id"])
		require.Equal(t, "warn", started["level"])
		report := apptest.RunCommand(t, server.Log.String()+worker.Log.String(), "delays", "--delay-target", "1ms")
		require.Zero(t, report.Status, report.Err)
		require.Regexp(t, `product.postprocess +save +1 `, report.Out)
		require.Contains(t, report.Out, "Saves were late")
	})
}

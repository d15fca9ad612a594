package adminpages_test

import (
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

// markJobFailed gives the processing job of productID the state that it has after it has exhausted its retries.
func markJobFailed(t testing.TB, backend testenv.Backend, productID int64, message string) {
	const statement = "UPDATE aftersave_jobs SET due_at = ?, attempt = 84, error = ? WHERE id = ?"
	db, _ := backend.Open(t)
	jobID := testenv.ReadJobID(t, db, product.PostprocessKind, productID)
	require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(t.Context(), statement, int64(math.MaxInt64), message, jobID)
		return err
	}))
}

func TestJobAndPipelinePagesShowFailuresAndControlTheQueue(t *testing.T) {
	backend := testenv.NewSQLiteBackend(t)
	app := apptest.StartServer(t, backend, "--workers", "0", "--delay-target", "1ms")
	client := signIn(t, app)
	failed := app.CreateProduct(apptest.JSON{"name": "Lamp"})
	app.CreateProduct(apptest.JSON{"name": "Mug"})
	markJobFailed(t, backend, failed.ID, "the disk is full")

	pipelinePage := client.waitForText("/admin/pipeline", "verdict", "Saves are late")
	require.Contains(t, pipelinePage.getText("verdict"), "No worker is running")
	koreanPage := client.getPage("/admin/pipeline?period=day", "Accept-Language", "ko")
	require.Contains(t, koreanPage.getText("verdict"), "실행 중인 워커가 없습니다(저장 1건 대기")
	require.Contains(t, client.getPage(buildProductPagePath(failed.ID)).getText("timeline"), "The disk is full")

	jobsPage := client.getPage("/admin/jobs")
	require.Contains(t, jobsPage.getText("jobs"), "Lamp The disk is full")
	client.postForm(http.StatusSeeOther, jobsPage.findButtonAction(t, "/retry"), nil)
	require.Zero(t, apptest.GetJSON[jobs.Stats](app.Client, "/queues").Failed)

	client.postForm(http.StatusSeeOther, jobsPage.findButtonAction(t, product.PostprocessKind+"/pause"), nil)
	pipelinePage = client.waitForText("/admin/pipeline", "verdict", "paused")
	client.postForm(http.StatusSeeOther, pipelinePage.findButtonAction(t, "/resume"), nil)
	client.getPage("/admin/jobs").findButtonAction(t, product.PostprocessKind+"/pause")
}

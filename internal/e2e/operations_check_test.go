package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/database"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestCheckFindsDriftAndFixRepairsIt(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		withImageID := server.CreateProduct(apptest.BuildProductForm("Lamp", apptest.GeneratePhoto(40, 20))).ID
		renamedID := server.CreateProduct(apptest.JSON{"name": "Desk", "category": "Home > Office"}).ID
		deletedID := server.CreateProduct(apptest.JSON{"name": "Chair", "category": "Home"}).ID
		server.WaitUntilIdle()
		require.Equal(t, "No drift. Images checked: 1.\n", server.MustRunCommand("check"))

		// Postpone all jobs by an hour, so that no scheduled recount repairs the counts before the check.
		db, _ := backend.Open(t)
		require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) error {
			require.NoError(t, tx.ExecDeferred(t.Context(), "UPDATE aftersave_jobs SET due_at = due_at + 3600000000"))
			require.NoError(
				t,
				tx.ExecDeferred(
					t.Context(), "UPDATE aftersave_products SET name = 'Bureau', version = 2 WHERE id = ?", renamedID,
				),
			)
			require.NoError(t, tx.ExecDeferred(t.Context(), "DELETE FROM aftersave_products WHERE id = ?", deletedID))
			return nil
		}))
		thumbnailPath := findThumbnailFile(t, backend, server.WaitUntilProcessed(withImageID).Images[0].Thumbnails.Tiny)
		require.NoError(t, os.Remove(thumbnailPath))

		output := server.RunCommand("check")
		require.Equal(t, 1, output.Status)
		for _, line := range []string{
			fmt.Sprintf("of product %d has lost its thumbnails", withImageID),
			fmt.Sprintf("search: product %d has a missing or outdated search entry", renamedID),
			fmt.Sprintf("search: product %d is deleted", deletedID),
			`counts: category "Home" should count 0 directly and 1 in all`,
			"Drift: 1 in thumbnails, 2 in search, 1 in counts.",
		} {
			require.Contains(t, output.Out, line)
		}
		require.Contains(t, output.Err, "--fix")

		require.Contains(t, server.MustRunCommand("check", "--fix"), "No drift.")
		require.Contains(
			t, string(server.ExpectStatus(http.StatusOK, http.MethodGet, "/search?q=bureau", nil).Body), "Bureau",
		)
		server.ExpectStatus(
			http.StatusOK, http.MethodGet, server.WaitUntilProcessed(withImageID).Images[0].Thumbnails.Tiny, nil,
		)

		require.NoError(t, os.Remove(thumbnailPath[:strings.LastIndex(thumbnailPath, ".")]))
		output = server.RunCommand("check", "--fix")
		require.Equal(t, 1, output.Status)
		require.Contains(t, output.Out, "has lost its original")

		server.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodPost, "/checks", nil)
		server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/checks", apptest.JSON{"cursor": "x"})
	})
}

func TestCheckIgnoresQueuedAndRunningJobs(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend, "--workers", "0")
		photo := apptest.GeneratePhoto(40, 20)
		editedID := server.CreateProduct(apptest.JSON{"name": "Desk", "category": "Home"}).ID
		server.CreateProduct(apptest.BuildProductForm("Lamp", photo))
		server.MustRunCommand("check")

		apptest.StartWorker(t, backend)
		var saves errgroup.Group
		done := make(chan struct{})
		saves.Go(func() error {
			defer close(done)
			for i := range 40 {
				patch := apptest.JSON{"name": fmt.Sprint("Desk ", i), "category": fmt.Sprint("Room ", i%3)}
				_, err := server.SendRequest(http.MethodPatch, apptest.BuildProductPath(editedID), patch)
				if err != nil {
					return err
				}
				_, err = server.SendRequest(http.MethodPost, "/products", apptest.BuildProductForm("Lamp", photo))
				if err != nil {
					return err
				}
			}
			return nil
		})
		for saving := true; saving; {
			select {
			case <-done:
				saving = false
			default:
			}
			server.MustRunCommand("check")
		}
		require.NoError(t, saves.Wait())
	})
}

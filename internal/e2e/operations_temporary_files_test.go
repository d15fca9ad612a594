package e2e_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// A file that has a name during the upload would remain after kill -9.
func TestUploadInProgressHasNoNamedTemporaryFile(t *testing.T) {
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	temporaryDirectory := t.TempDir()
	t.Setenv("TMPDIR", temporaryDirectory)

	bodyReader, bodyWriter := io.Pipe()
	defer bodyWriter.Close()
	form := multipart.NewWriter(bodyWriter)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/imports", bodyReader)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+apptest.Token)
	request.Header.Set("Content-Type", form.FormDataContentType())
	statuses := make(chan int, 1)
	go func() {
		defer close(statuses)
		if response, err := http.DefaultClient.Do(request); err == nil {
			statuses <- response.StatusCode
			_ = response.Body.Close()
		}
	}()

	// The size exceeds the socket buffers, so the server has read several megabytes when Write returns.
	file, err := form.CreateFormFile("file", "products.csv")
	require.NoError(t, err)
	_, err = file.Write(bytes.Repeat([]byte("name\n"), 8<<20))
	require.NoError(t, err)
	entries, err := os.ReadDir(temporaryDirectory)
	require.NoError(t, err)
	require.Empty(t, entries)

	require.NoError(t, bodyWriter.Close())
	require.Equal(t, http.StatusBadRequest, <-statuses, "the form has no closing boundary")
}

func TestStartRemovesTemporaryTokenFiles(t *testing.T) {
	t.Parallel()
	backend := testenv.NewSQLiteBackend(t)
	temporaryPath := filepath.Join(backend.DataDirectory, ".token-12345")
	require.NoError(t, os.WriteFile(temporaryPath, []byte("incomplete"), 0o600))
	apptest.StartServer(t, backend, "--token=")
	require.NoFileExists(t, temporaryPath)
	require.FileExists(t, filepath.Join(backend.DataDirectory, "token"))
}

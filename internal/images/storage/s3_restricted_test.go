package storage

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

const restrictedPrefix = "pictures/"

// restrictedS3 emulates the bucket "shop" in eu-west-2, with Object Lock and a policy limited to restrictedPrefix.
type restrictedS3 struct {
	endpoint  string
	denyReads atomic.Bool
	mutex     sync.Mutex
	objects   map[string][]byte
}

func startRestrictedS3(t *testing.T) *restrictedS3 {
	s3 := &restrictedS3{objects: map[string][]byte{}}
	server := httptest.NewServer(s3)
	t.Cleanup(server.Close)
	s3.endpoint = server.URL
	return s3
}

func (s *restrictedS3) buildURL(prefix string) string {
	return "s3://key:secret@shop/" + prefix + "?endpoint=" + s.endpoint
}

func writeS3Error(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%[1]s</Message></Error>", code)
}

func (s *restrictedS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := strings.TrimPrefix(r.URL.Path, "/shop/")
	listPrefix := r.URL.Query().Get("prefix")
	content, exists := s.objects[key]
	switch {
	case !strings.HasPrefix(key+listPrefix, restrictedPrefix): // This includes requests for the bucket itself.
		writeS3Error(w, http.StatusForbidden, "AccessDenied")
	case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/"):
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
		writeS3Error(w, http.StatusMovedPermanently, "PermanentRedirect")
	case key == "":
		s.listObjects(w, listPrefix)
	case r.Method == http.MethodPut:
		s.putObject(w, r, key)
	case r.Method == http.MethodDelete:
		delete(s.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case !exists || s.denyReads.Load():
		writeS3Error(w, http.StatusForbidden, "AccessDenied")
	default:
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(content))
	}
}

func (s *restrictedS3) listObjects(w http.ResponseWriter, prefix string) {
	const entry = "<Contents><Key>%s</Key><Size>%d</Size><LastModified>%s</LastModified></Contents>"
	fmt.Fprint(w, "<ListBucketResult>")
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		if strings.HasPrefix(key, prefix) {
			fmt.Fprintf(w, entry, key, len(s.objects[key]), time.Now().UTC().Format(time.RFC3339))
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func (s *restrictedS3) putObject(w http.ResponseWriter, r *http.Request, key string) {
	var body io.Reader = r.Body
	if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		body = httputil.NewChunkedReader(body)
	}
	content, err := io.ReadAll(body)
	checksum := md5.Sum(content)
	if err != nil || r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(checksum[:]) {
		writeS3Error(w, http.StatusBadRequest, "InvalidRequest")
		return
	}
	s.objects[key] = content
}

func TestBucketWithObjectLockAndPrefixCredentials(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	s3 := startRestrictedS3(t)
	store := openStore(t, s3.buildURL(restrictedPrefix))
	require.NoError(t, store.RenewPresence(t.Context()), "an empty object has a checksum too")
	content := generatePNG(t, 100_000)
	upload, err := store.PutOriginal(t.Context(), bytes.NewReader(content))
	require.NoError(t, err)
	original, err := store.OpenOriginal(t.Context(), upload.ID)
	require.NoError(t, err)
	defer original.Close()
	stored, err := io.ReadAll(original)
	require.NoError(t, err)
	require.Equal(t, content, stored)

	_, err = store.OpenOriginal(t.Context(), NewID())
	require.ErrorIs(t, err, ErrNotFound, "403 for a key that the listing lacks")
	s3.denyReads.Store(true)
	_, err = store.OpenOriginal(t.Context(), upload.ID)
	require.ErrorIs(t, err, ErrUnavailable, "403 for a key that the listing has")

	_, err = Open(t.Context(), Options{Storage: s3.buildURL("other")}, t.TempDir(), store.db)
	require.ErrorContains(t, err, "credentials may list this prefix")
}

func TestStartRemovesAbandonedSpoolFiles(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	backend := testenv.NewSQLiteBackend(t)
	db, _ := backend.Open(t)
	spoolPath := filepath.Join(backend.DataDirectory, spoolPrefix+"12345")
	require.NoError(t, os.WriteFile(spoolPath, nil, 0o600))
	options := Options{Storage: startRestrictedS3(t).buildURL(restrictedPrefix)}
	_, err := Open(t.Context(), options, backend.DataDirectory, db)
	require.NoError(t, err)
	require.NoFileExists(t, spoolPath)
}

package storage

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

func openStore(t testing.TB, storage string) *Store {
	backend := testenv.NewSQLiteBackend(t)
	db, _ := backend.Open(t)
	store, err := Open(t.Context(), Options{Storage: storage}, backend.DataDirectory, db)
	require.NoError(t, err)
	return store
}

// generatePNG returns a PNG that is padded to length with random bytes.
func generatePNG(t testing.TB, length int) []byte {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 3, 2))))
	file := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	copy(file, encoded.Bytes())
	return file
}

func listAllFiles(t testing.TB, store *Store) (files []File) {
	for _, shard := range []byte(Shards) {
		for file, err := range store.ListFiles(t.Context(), shard) {
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	return files
}

func readOriginal(t testing.TB, store *Store, id string) []byte {
	original, err := store.OpenOriginal(t.Context(), id)
	require.NoError(t, err)
	defer original.Close()
	content, err := io.ReadAll(original)
	require.NoError(t, err)
	require.EqualValues(t, len(content), original.Size)
	return content
}

func TestFilesystemBackend(t *testing.T) {
	runBackendSuite(t, func(t *testing.T) *Store { return openStore(t, "") })
}

// runBackendSuite tests the behaviour that every backend must have.
func runBackendSuite(t *testing.T, openTestStore func(*testing.T) *Store) {
	ctx := context.Background()

	t.Run("an original is stored unchanged", func(t *testing.T) {
		store := openTestStore(t)
		digests := map[string]bool{}
		for _, length := range []int{100, len(copyBuffer{}), len(copyBuffer{}) + 1, 3 << 20} {
			file := generatePNG(t, length)
			upload, err := store.PutOriginal(ctx, iotest.DataErrReader(bytes.NewReader(file)))
			require.NoError(t, err)
			require.Equal(t, "image/png", upload.MIME)
			require.True(t, bytes.Equal(file, readOriginal(t, store, upload.ID)))

			duplicate, err := store.PutOriginal(ctx, bytes.NewReader(file))
			require.NoError(t, err)
			require.Equal(t, upload.Digest, duplicate.Digest)
			require.NotEqual(t, upload.ID, duplicate.ID)
			digests[upload.Digest] = true

			require.NoError(t, store.RemoveOriginal(ctx, upload.ID))
			require.NoError(t, store.RemoveOriginal(ctx, upload.ID))
			_, err = store.OpenOriginal(ctx, upload.ID)
			require.ErrorIs(t, err, ErrNotFound)
		}
		require.Len(t, digests, 4)
		require.Len(t, listAllFiles(t, store), 4)
	})

	t.Run("a rejected upload leaves no file", func(t *testing.T) {
		store := openTestStore(t)
		header := generatePNG(t, 100)
		padding := make([]byte, MaxBytes+1-len(header))
		for expected, body := range map[error]io.Reader{
			ErrEmpty:                 strings.NewReader(""),
			thumbnail.ErrUnsupported: strings.NewReader("%PDF-1.7 and so on, at some length"),
			ErrTooLarge:              io.MultiReader(bytes.NewReader(header), bytes.NewReader(padding)),
			ErrRead:                  io.MultiReader(bytes.NewReader(header), iotest.ErrReader(io.ErrUnexpectedEOF)),
		} {
			_, err := store.PutOriginal(ctx, body)
			require.ErrorIs(t, err, expected)
			require.NotErrorIs(t, err, ErrUnavailable)
		}
		require.Empty(t, listAllFiles(t, store))
	})

	t.Run("a download replaces the previous file atomically", func(t *testing.T) {
		store := openTestStore(t)
		id := NewID()
		for _, length := range []int{300, 200} {
			_, err := store.PutDownloaded(ctx, id, bytes.NewReader(generatePNG(t, length)))
			require.NoError(t, err)
		}
		_, err := store.PutDownloaded(ctx, id, strings.NewReader("<html>gone</html>"))
		require.ErrorIs(t, err, thumbnail.ErrUnsupported)
		require.Equal(t, generatePNG(t, 200), readOriginal(t, store, id))
		require.Len(t, listAllFiles(t, store), 1)
	})

	t.Run("renditions of one image are independent", func(t *testing.T) {
		store := openTestStore(t)
		id := NewID()
		sets := []thumbnail.Set{
			{[]byte("large"), []byte("med"), []byte("sm"), []byte("t")},
			{[]byte("1"), []byte("22"), []byte("333"), []byte("4444")},
		}
		var renditions []string
		for _, set := range sets {
			rendition, err := store.PutThumbnails(ctx, id, "settings", set)
			require.NoError(t, err)
			require.True(t, MatchesSettings(rendition, "settings"))
			require.False(t, MatchesSettings(rendition, "others"))
			renditions = append(renditions, rendition)
		}
		for i, set := range sets {
			for size, expected := range set {
				actual, err := store.ReadThumbnail(ctx, id, renditions[i], size)
				require.NoError(t, err)
				require.Equal(t, expected, actual)
			}
		}
		for _, file := range listAllFiles(t, store) {
			require.True(t, file.IsComplete)
			require.NoError(t, store.RemoveFile(ctx, file))
		}
		_, err := store.ReadThumbnail(ctx, id, renditions[0], 0)
		require.ErrorIs(t, err, ErrNotFound)
	})

	t.Run("an original is never read as a thumbnail", func(t *testing.T) {
		store := openTestStore(t)
		upload, err := store.PutOriginal(ctx, bytes.NewReader(generatePNG(t, 100)))
		require.NoError(t, err)
		_, err = store.ReadThumbnail(ctx, upload.ID, "", 0)
		require.ErrorIs(t, err, ErrNotFound)
	})
}

func TestFileKeyStaysInItsShardDirectory(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("aaaaaab2./\\%A")), 0, 30, -1)
	testenv.CheckProperty(t, 200, func(t *rapid.T) {
		id := rapid.OneOf(name, rapid.Just(strings.Repeat("a", idLength))).Draw(t, "id")
		if key, err := buildFileKey(id, name.Draw(t, "rendition")); err == nil {
			require.Regexp(t, `^[a-z2-7]/[a-z2-7]{26}(\.[a-z2-7]+)?$`, key)
		}
	})
}

func TestSymlinkOutOfItsShardIsNotFollowed(t *testing.T) {
	directory := t.TempDir()
	store := openStore(t, directory)
	targetPath := filepath.Join(t.TempDir(), "unrelated")
	require.NoError(t, os.WriteFile(targetPath, []byte("content"), 0o600))
	id := NewID()
	require.NoError(t, os.Symlink(targetPath, filepath.Join(directory, store.db.Identity(), id[:1], id)))
	_, err := store.OpenOriginal(t.Context(), id)
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestMissingRootDirectoryIsErrUnavailable(t *testing.T) {
	directory := t.TempDir()
	store := openStore(t, directory)
	require.NoError(t, os.RemoveAll(directory))
	_, err := store.OpenOriginal(t.Context(), NewID())
	require.ErrorIs(t, err, ErrUnavailable)
	_, err = store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t, 100)))
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestListFilesOmitsUnrelatedFiles(t *testing.T) {
	directory := t.TempDir()
	store := openStore(t, directory)
	otherStore := openStore(t, "file://"+directory)
	_, err := otherStore.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t, 100)))
	require.NoError(t, err)
	unrelatedPath := filepath.Join(directory, store.db.Identity(), "a", "a-note.txt")
	require.NoError(t, os.WriteFile(unrelatedPath, nil, 0o600))
	require.Empty(t, listAllFiles(t, store))
}

func TestInvalidStorageURLErrorNamesTheFlagAndOmitsTheSecret(t *testing.T) {
	db, _ := testenv.NewSQLiteBackend(t).Open(t)
	for _, storageURL := range []string{
		"gs://bucket", "s3://", "s3://key:t0ken/t0ken@bucket",
		"s3://key:t0ken@bucket?ssl=no", "s3://key:t0ken@bucket?endpoint=localhost",
	} {
		_, err := Open(t.Context(), Options{Storage: storageURL}, t.TempDir(), db)
		require.ErrorContains(t, err, "--storage: ", storageURL)
		require.NotContains(t, err.Error(), "t0ken")
	}
}

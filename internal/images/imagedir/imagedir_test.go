package imagedir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/validation"
)

func TestOnlyPathsInsideTheDirectoryResolve(t *testing.T) {
	parent := t.TempDir()
	root := filepath.Join(parent, "photos")
	require.NoError(t, os.MkdirAll(filepath.Join(root, "2026"), 0o700))
	for _, name := range []string{"photos/2026/a.jpg", "photos-private.jpg"} {
		require.NoError(t, os.WriteFile(filepath.Join(parent, name), []byte("image"), 0o600))
	}
	require.NoError(t, os.Symlink("..", filepath.Join(root, "up")))
	directory, err := New(root)
	require.NoError(t, err)
	reader := directory.Open()
	defer reader.Close()

	expected, err := reader.ResolveUpload("2026/a.jpg")
	require.NoError(t, err)
	for _, path := range []string{"./2026//a.jpg", root + "/2026/a.jpg"} {
		upload, err := reader.ResolveUpload(path)
		require.NoError(t, err)
		assert.Equal(t, expected, upload, path)
	}
	for path, code := range map[string]validation.Code{
		"2026/b.jpg":                    validation.CodeImagePathNotFound,
		"2026":                          validation.CodeImagePathNotFile,
		"2026/../../photos-private.jpg": validation.CodeImagePathOutside,
		"up/photos-private.jpg":         validation.CodeImagePathOutside,
		root + "-private.jpg":           validation.CodeImagePathOutside,
		"a\x00.jpg":                     validation.CodeImagePathUnreadable,
	} {
		_, err := reader.ResolveUpload(path)
		assert.ErrorIs(t, err, validation.New(code, nil), path)
	}
	assert.NoError(t, reader.CheckDirectory(root))
	assert.NoError(t, reader.CheckDirectory("2026"))
	assert.ErrorIs(t, reader.CheckDirectory("2026/a.jpg"), validation.New(validation.CodeImagePathNotDirectory, nil))
	assert.ErrorIs(t, reader.CheckDirectory(parent), validation.New(validation.CodeImagePathOutside, nil))
	_, err = Directory{}.Open().ResolveUpload("a.jpg")
	assert.ErrorIs(t, err, validation.New(validation.CodeImageDirectoryNotSet, nil))

	require.NoError(t, os.Chtimes(filepath.Join(root, "2026/a.jpg"), time.Time{}, time.Unix(1, 0)))
	nextReader := directory.Open()
	defer nextReader.Close()
	touched, err := nextReader.ResolveUpload("2026/a.jpg")
	require.NoError(t, err)
	assert.NotEqual(t, expected.Digest, touched.Digest)
}

package storage

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
)

// These benchmarks use the typical file sizes of a phone photo and its thumbnails.

func BenchmarkPutOriginal(b *testing.B) {
	store := openStore(b, "")
	file := generatePNG(b, 4<<20)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		_, err := store.PutOriginal(b.Context(), bytes.NewReader(file))
		require.NoError(b, err)
	}
}

func BenchmarkPutThumbnails(b *testing.B) {
	store := openStore(b, "")
	thumbnails := thumbnail.Set{
		make([]byte, 200<<10), make([]byte, 60<<10), make([]byte, 18<<10), make([]byte, 3<<10),
	}
	for b.Loop() {
		_, err := store.PutThumbnails(b.Context(), NewID(), "settings", thumbnails)
		require.NoError(b, err)
	}
}

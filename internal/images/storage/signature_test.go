package storage

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSignatureIsValidForOneImageUntilItsExpiry(t *testing.T) {
	store := openStore(t, "")
	id := NewID()
	signForDuration := func(validFor time.Duration) string {
		_, value, _ := strings.Cut(store.SignOriginalPath(id, validFor), "?signature=")
		return value
	}
	require.True(t, store.VerifySignature(id, signForDuration(time.Hour)))
	require.False(t, store.VerifySignature(NewID(), signForDuration(time.Hour)))
	require.False(t, store.VerifySignature(id, ""))
	require.False(t, store.VerifySignature(id, signForDuration(-time.Second)))
	require.False(t, store.VerifySignature(id, "9"+signForDuration(-time.Second)), "the expiry is signed too")
	require.False(t, openStore(t, "").VerifySignature(id, signForDuration(time.Hour)), "another installation")
}

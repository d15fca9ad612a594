package expiry

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMembersExpireAndArePruned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := NewSet[string](time.Minute)
		set.Add("expiring")
		set.Add("removed")
		set.Remove("removed")
		require.False(t, set.Contains("removed"))
		time.Sleep(59 * time.Second)
		require.True(t, set.Contains("expiring"))
		time.Sleep(2 * time.Second)
		require.False(t, set.Contains("expiring"))
		set.Add("new")
		require.Len(t, set.addedAt, 1)
	})
}

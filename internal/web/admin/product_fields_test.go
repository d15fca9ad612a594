package admin

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestSplitTagsInvertsJoinTags(t *testing.T) {
	testenv.CheckProperty(t, 300, func(t *rapid.T) {
		tags := rapid.SliceOfN(rapid.StringMatching(`[a가,"]([a가," ]{0,4}[a가,"])?`), 1, 5).Draw(t, "tags")
		require.Equal(t, tags, splitTags(joinTags(tags)))
	})
}

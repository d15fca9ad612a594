package prefixindex

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestTableScansInOrderAcrossSegments(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		set := NewTable(db)
		ctx := t.Context()
		var names []Name
		// Each segment receives two names, and the names descend as the ids ascend.
		for i := range int64(2 * sqliteSegmentCount) {
			names = append(names, NewName(1+i*idsPerSegmentRange, 0, "lamp"+string(rune('z'-i%26))))
		}
		require.NoError(t, set.FillNames(ctx, names, "", ""))
		scanAll := func() (all []Member) {
			for after := Member(""); ; after = all[len(all)-1] {
				page, err := set.ScanPrefix(ctx, "Nlamp", after, 5)
				require.NoError(t, err)
				all = append(all, page...)
				if len(page) < 5 {
					return all
				}
			}
		}
		require.Equal(t, slices.Sorted(slices.Values(listUnversionedMembers(names))), scanAll())

		removed := names[3]
		require.NoError(t, db.Write(ctx, func(tx *database.Tx) error {
			rename := Rename{OldText: removed.Text, New: NewName(removed.ProductID, 0, "")}
			return set.ApplyRenames(ctx, tx, []Rename{rename})
		}))
		missing, err := set.FindMissing(ctx, names)
		require.NoError(t, err)
		require.Equal(t, listUnversionedMembers([]Name{removed}), missing)

		require.NoError(t, set.ClearMembers(ctx, "cleared"))
		require.Empty(t, scanAll())
	})
}

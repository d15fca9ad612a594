package prefixindex

import (
	"fmt"
	"iter"
	"slices"

	"aftersave/internal/database"
)

// SQLite writes every page that a commit modifies, and the keys of one name are spread over the key space. The table
// is therefore partitioned into segments by id range, so that a batch of new products modifies the pages of one small
// segment. MySQL logs rows instead of pages, and uses a single segment.
const (
	sqliteSegmentCount = 16
	idsPerSegmentRange = 1 << 15
	maxInListSize      = 200
)

func listSegments(dialect database.Dialect) []int64 {
	if dialect == database.MySQL {
		return []int64{0}
	}
	all := make([]int64, sqliteSegmentCount)
	for i := range all {
		all[i] = int64(i)
	}
	return all
}

func groupBySegment(dialect database.Dialect, members []Member) map[int64][]Member {
	all := listSegments(dialect)
	grouped := map[int64][]Member{}
	for _, member := range members {
		_, id, _ := member.Decode()
		segment := all[id/idsPerSegmentRange%int64(len(all))]
		grouped[segment] = append(grouped[segment], member)
	}
	return grouped
}

// iterateWhereClauses splits members into chunks, and yields each with a WHERE clause that has one placeholder for
// each of its members.
func iterateWhereClauses(dialect database.Dialect, members []Member) iter.Seq2[string, []Member] {
	return func(yield func(string, []Member) bool) {
		for segment, all := range groupBySegment(dialect, members) {
			for chunk := range slices.Chunk(all, maxInListSize) {
				placeholders := database.BuildPlaceholders(len(chunk))
				where := fmt.Sprintf(" WHERE segment = %d AND member IN %s", segment, placeholders)
				if !yield(where, chunk) {
					return
				}
			}
		}
	}
}

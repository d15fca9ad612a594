package database

import "iter"

// ReadPages iterates over a keyset-paginated query. It calls readPage with start, and then with the key of
// the last row of each page, until a page is empty. An error ends the iteration. No connection is held
// while the caller handles a page.
func ReadPages[Row, Key any](
	start Key, getKey func(Row) Key, readPage func(after Key) ([]Row, error),
) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		after := start
		for {
			page, err := readPage(after)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 {
				return
			}
			after = getKey(page[len(page)-1])
			if !yield(page, nil) {
				return
			}
		}
	}
}

// ReadKeyPages is ReadPages for a query that returns only its keys.
func ReadKeyPages[Key any](start Key, readPage func(after Key) ([]Key, error)) iter.Seq2[[]Key, error] {
	return ReadPages(start, func(key Key) Key { return key }, readPage)
}

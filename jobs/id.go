package jobs

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"aftersave/internal/database"
)

// kindNumberCount is the number of kinds that the last three digits of a job id can distinguish.
const kindNumberCount = 1000

// MaxKey is the highest key of a job.
const MaxKey = math.MaxInt64/kindNumberCount - 1

// kindNumbers holds the stored number of each kind. A number is never changed or reused.
type kindNumbers map[string]int64

// computeID returns the id of the job for kindName and key: the key, followed by the kind's number.
// Because the primary key is known in advance, a merge locks one row and no gap.
func (n kindNumbers) computeID(kindName string, key int64) int64 {
	return key*kindNumberCount + n[kindName]
}

func extractKey(id int64) int64 { return id / kindNumberCount }

// findMissing returns the index of the first of kindNames that has no number, or -1.
func (n kindNumbers) findMissing(kindNames ...string) int {
	return slices.IndexFunc(kindNames, func(name string) bool {
		_, found := n[name]
		return !found
	})
}

func (n kindNumbers) findFreeNumber() (int64, error) {
	usedNumbers := slices.Collect(maps.Values(n))
	for number := range int64(kindNumberCount) {
		if !slices.Contains(usedNumbers, number) {
			return number, nil
		}
	}
	return 0, fmt.Errorf("the database already has %d kinds of job, which is the limit", kindNumberCount)
}

// assignKindNumbers returns numbers that include kindNames. It stores the missing ones in tx.
func (q *Queue) assignKindNumbers(ctx context.Context, tx *database.Tx, kindNames []string) (kindNumbers, error) {
	if cached := *q.kindNumbers.Load(); cached.findMissing(kindNames...) < 0 {
		return cached, nil
	}
	for {
		numbers, err := readKindNumbers(ctx, tx)
		if err != nil {
			return nil, err
		}
		missingIndex := numbers.findMissing(kindNames...)
		if missingIndex < 0 {
			tx.AfterCommit(func() { q.kindNumbers.Store(&numbers) })
			return numbers, nil
		}
		number, err := numbers.findFreeNumber()
		if err != nil {
			return nil, err
		}
		if err := insertKindNumber(ctx, tx, kindNames[missingIndex], number); err != nil {
			return nil, err
		}
	}
}

// ComputeID returns the id of the job for kindName and key, or 0 if no job of that kind was ever enqueued.
func (q *Queue) ComputeID(ctx context.Context, kindName string, key int64) (int64, error) {
	ids, err := q.computeIDs(ctx, kindName, []int64{key})
	if len(ids) == 0 {
		return 0, err
	}
	return ids[0], nil
}

// computeIDs returns the ids of the jobs for kindName and keys. It returns none if no such job was ever enqueued.
func (q *Queue) computeIDs(ctx context.Context, kindName string, keys []int64) ([]int64, error) {
	numbers := *q.kindNumbers.Load()
	if numbers.findMissing(kindName) >= 0 {
		stored, err := readKindNumbers(ctx, q.db)
		if err != nil || stored.findMissing(kindName) >= 0 {
			return nil, err
		}
		q.kindNumbers.Store(&stored)
		numbers = stored
	}
	ids := make([]int64, len(keys))
	for i, key := range keys {
		ids[i] = numbers.computeID(kindName, key)
	}
	return ids, nil
}

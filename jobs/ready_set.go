package jobs

// maxLocalSetSize bounds a set in memory. Later sweeps publish the rest of a longer backlog.
const maxLocalSetSize = 10_000

// readyKey identifies one ordered set of ready jobs.
type readyKey struct {
	queue    queueName
	priority Priority
}

// readySet is what one process knows of the ready jobs of one readyKey.
type readySet struct {
	// order and members hold the ids that were not published through Redis, in order of arrival.
	order   []int64
	members map[int64]struct{}
	// mayBeInRedis is set from a publication in Redis until a pop empties the set there.
	mayBeInRedis bool
	// truncatedRanges lists the parts of the table in which the last sweep reached sweepLimit.
	truncatedRanges []indexRange
}

func (s *readySet) isEmpty() bool {
	return len(s.order) == 0 && !s.mayBeInRedis && len(s.truncatedRanges) == 0
}

func (s *readySet) add(ids []int64) {
	for _, id := range ids {
		if _, present := s.members[id]; !present && len(s.order) < maxLocalSetSize {
			s.members[id] = struct{}{}
			s.order = append(s.order, id)
		}
	}
}

func (s *readySet) pop(count int) []int64 {
	count = min(count, len(s.order))
	ids := s.order[:count:count]
	s.order = s.order[count:]
	for _, id := range ids {
		delete(s.members, id)
	}
	return ids
}

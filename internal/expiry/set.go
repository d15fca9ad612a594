// Package expiry provides a set whose members are removed after a fixed time.
package expiry

import (
	"maps"
	"sync"
	"time"
)

// Set is safe for concurrent use.
type Set[T comparable] struct {
	ttl time.Duration

	mu       sync.Mutex
	addedAt  map[T]time.Time
	prunedAt time.Time
}

// NewSet returns an empty set whose members expire ttl after they were last added.
func NewSet[T comparable](ttl time.Duration) *Set[T] {
	return &Set[T]{ttl: ttl, addedAt: map[T]time.Time{}}
}

// Add inserts member. Once in each ttl, it also frees the memory of the expired members.
func (s *Set[T]) Add(member T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.prunedAt) > s.ttl {
		maps.DeleteFunc(s.addedAt, func(_ T, addedAt time.Time) bool { return time.Since(addedAt) >= s.ttl })
		s.prunedAt = time.Now()
	}
	s.addedAt[member] = time.Now()
}

// Contains reports whether member was added less than ttl ago, and has not been removed.
func (s *Set[T]) Contains(member T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	addedAt, found := s.addedAt[member]
	return found && time.Since(addedAt) < s.ttl
}

// Remove deletes member, if it is present.
func (s *Set[T]) Remove(member T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.addedAt, member)
}

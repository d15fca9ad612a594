package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"aftersave/internal/database"
)

const (
	// cacheTTL is the longest time for which a process accepts a key that another process has revoked.
	cacheTTL = 2 * time.Second
	// lastUseInterval limits the writes of a key's last use.
	lastUseInterval = time.Minute
)

type digest = [sha256.Size]byte

// Keyring authenticates callers and manages API keys. It reads the keys once in each cacheTTL while they are in use.
// It is safe for concurrent use.
type Keyring struct {
	db          *database.DB
	tokenDigest digest
	tokenCaller *Caller

	cache atomic.Pointer[keyCache]
	// revokedAt is the database.Time of this process's last revocation.
	revokedAt atomic.Int64
	// loader shares one query among concurrent callers, and starts it after each of them has called.
	loader *database.Batcher[struct{}, *keyCache]
}

type keyCache struct {
	readAt   database.Time
	byDigest map[digest]*cachedKey
	byID     map[int64]*cachedKey
}

type cachedKey struct {
	caller Caller
	// lastUsedAt is a database.Time.
	lastUsedAt atomic.Int64
}

// NewKeyring returns a keyring that also accepts token, with every scope.
func NewKeyring(db *database.DB, token string) *Keyring {
	k := &Keyring{
		db:          db,
		tokenDigest: sha256.Sum256([]byte(token)),
		tokenCaller: &Caller{Name: tokenName, scopes: []Scope{ScopeAdmin}},
	}
	k.cache.Store(&keyCache{})
	k.loader = database.NewBatcher(k.loadCache)
	return k
}

// Authenticate returns the caller whose token or key is secret, or nil if there is none.
func (k *Keyring) Authenticate(ctx context.Context, secret string) (*Caller, error) {
	secretDigest := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(secretDigest[:], k.tokenDigest[:]) == 1 {
		return k.tokenCaller, nil
	}
	if !strings.HasPrefix(secret, secretPrefix) {
		return nil, nil
	}
	return k.findCaller(ctx, func(cache *keyCache) *cachedKey { return cache.byDigest[secretDigest] })
}

// FindCaller returns the caller that has keyID as its Caller.KeyID, or nil if that key has been revoked.
func (k *Keyring) FindCaller(ctx context.Context, keyID int64) (*Caller, error) {
	if keyID == 0 {
		return k.tokenCaller, nil
	}
	return k.findCaller(ctx, func(cache *keyCache) *cachedKey { return cache.byID[keyID] })
}

// findCaller also reads the table for a key that is not cached, because another process may just have created it.
func (k *Keyring) findCaller(ctx context.Context, lookUp func(*keyCache) *cachedKey) (*Caller, error) {
	cache := k.cache.Load()
	isStale := k.db.Now().Sub(cache.readAt) > cacheTTL || int64(cache.readAt) <= k.revokedAt.Load()
	key := lookUp(cache)
	if isStale || key == nil {
		current, err := k.loader.Do(ctx, struct{}{})
		if err != nil {
			return nil, err
		}
		key = lookUp(current)
	}
	if key == nil {
		return nil, nil
	}
	k.recordUse(ctx, key)
	return &key.caller, nil
}

func (k *Keyring) loadCache(ctx context.Context, requests []struct{}) ([]*keyCache, error) {
	cache := &keyCache{readAt: k.db.Now(), byDigest: map[digest]*cachedKey{}, byID: map[int64]*cachedKey{}}
	rows, err := readKeyRows(ctx, k.db)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		key := &cachedKey{caller: Caller{KeyID: row.ID, Name: row.Name, scopes: row.parseScopes()}}
		if row.LastUsedAt != nil {
			key.lastUsedAt.Store(int64(*row.LastUsedAt))
		}
		cache.byDigest[digest(row.Digest)] = key
		cache.byID[row.ID] = key
	}
	k.cache.Store(cache)
	return slices.Repeat([]*keyCache{cache}, len(requests)), nil
}

func (k *Keyring) recordUse(ctx context.Context, key *cachedKey) {
	now := k.db.Now()
	previous := key.lastUsedAt.Load()
	if now.Sub(database.Time(previous)) < lastUseInterval || !key.lastUsedAt.CompareAndSwap(previous, int64(now)) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// A read-only database must not fail the request. The write is repeated after the next read of the keys.
	_ = writeLastUse(ctx, k.db, key.caller.KeyID, now)
}

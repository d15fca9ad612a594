package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

const (
	// secretPrefix lets secret scanners recognize a key, and spares other bearer tokens a read of the table.
	secretPrefix  = "aftersave_"
	maxNameLength = 64
)

// ErrKeyNotFound reports an id that has no key. The key may have been revoked.
var ErrKeyNotFound = validation.New(validation.CodeAPIKeyNotFound, nil)

// KeyRequest describes a new API key.
type KeyRequest struct {
	Name   string  `json:"name" doc:"Names the caller in logs and in the history of products."`
	Scopes []Scope `json:"scopes" nullable:"false" doc:"read, write, stock, views, subscriptions, jobs, metrics or admin."`
}

// Key is a stored API key.
type Key struct {
	ID int64 `json:"id"`
	KeyRequest
	Secret     string         `json:"secret,omitempty" doc:"The bearer token. Only the response that creates the key has it."`
	CreatedAt  database.Time  `json:"created_at" format:"date-time"`
	LastUsedAt *database.Time `json:"last_used_at" format:"date-time" doc:"To within a minute. Null if it was never used."`
}

// normalize returns r with a trimmed name, and with distinct scopes in the order of ListScopes.
func (r KeyRequest) normalize() (KeyRequest, error) {
	var fieldErrors validation.Errors
	name := strings.TrimSpace(r.Name)
	isValidText := utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
	switch {
	case name == "":
		fieldErrors.Add("name", validation.CodeRequired, nil)
	case !isValidText || utf8.RuneCountInString(name) > maxNameLength || strings.EqualFold(name, tokenName):
		fieldErrors.Add("name", validation.CodeAPIKeyNameInvalid, validation.Args{"Max": maxNameLength})
	}
	if len(r.Scopes) == 0 {
		fieldErrors.Add("scopes", validation.CodeRequired, nil)
	}
	for _, scope := range r.Scopes {
		if !slices.Contains(ListScopes(), scope) {
			args := validation.Args{"Name": strconv.Quote(string(scope)), "Known": JoinScopes(ListScopes(), ", ")}
			fieldErrors.Add("scopes", validation.CodeScopeUnknown, args)
			break
		}
	}
	scopes := slices.DeleteFunc(ListScopes(), func(scope Scope) bool { return !slices.Contains(r.Scopes, scope) })
	return KeyRequest{Name: name, Scopes: scopes}, fieldErrors.Err()
}

// JoinScopes returns the names of scopes with separator between them.
func JoinScopes(scopes []Scope, separator string) string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return strings.Join(names, separator)
}

// NewScopeError returns the error for a caller that has none of scopes. An empty list means ScopeAdmin.
func NewScopeError(scopes ...Scope) error {
	if len(scopes) == 0 {
		scopes = []Scope{ScopeAdmin}
	}
	return validation.New(validation.CodeScopeMissing, validation.Args{"Scopes": JoinScopes(scopes, ", ")})
}

// CreateKey stores the hash of a new secret, and returns the key with that secret.
func (k *Keyring) CreateKey(ctx context.Context, request KeyRequest) (Key, error) {
	request, err := request.normalize()
	if err != nil {
		return Key{}, err
	}
	key := Key{KeyRequest: request, Secret: secretPrefix + rand.Text(), CreatedAt: k.db.Now()}
	key.ID, err = insertKey(ctx, k.db, key)
	if err != nil {
		return Key{}, fmt.Errorf("create an API key: %w", err)
	}
	return key, nil
}

// ListKeys returns every key, oldest first, without secrets.
func (k *Keyring) ListKeys(ctx context.Context) ([]Key, error) {
	rows, err := readKeyRows(ctx, k.db)
	keys := make([]Key, len(rows))
	for i, row := range rows {
		keys[i] = Key{
			ID:         row.ID,
			KeyRequest: KeyRequest{Name: row.Name, Scopes: row.parseScopes()},
			CreatedAt:  row.CreatedAt,
			LastUsedAt: row.LastUsedAt,
		}
	}
	return keys, err
}

// RevokeKey deletes a key. This process rejects it at once, and the others within cacheTTL.
func (k *Keyring) RevokeKey(ctx context.Context, id int64) error {
	err := deleteKey(ctx, k.db, id)
	k.revokedAt.Store(int64(k.db.Now()))
	return err
}

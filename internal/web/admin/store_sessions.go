package admin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"aftersave/internal/database"
)

// secretKind separates the HMAC keys of secrets with different purposes. Stored digests depend on its values.
type secretKind string

const (
	sessionSecret secretKind = "session"
	linkSecret    secretKind = "link"
)

const unexpiredSecretCondition = "digest = ? AND expires_at > ?"

// sessionStore owns aftersave_admin_passes, through which all processes share sessions and sign-in links. The table
// holds only HMACs of the random secrets. Their key depends on token, so changing the token revokes all of them.
type sessionStore struct {
	db    *database.DB
	token string
}

func (s sessionStore) computeDigest(kind secretKind, secret string) []byte {
	mac := hmac.New(sha256.New, s.db.DeriveKey("admin "+string(kind)+" under "+s.token))
	mac.Write([]byte(secret))
	return mac.Sum(nil)
}

// parseKeyID returns the keyID with which createSecret made secret.
func parseKeyID(secret string) int64 {
	prefix, _, hasPrefix := strings.Cut(secret, ".")
	if !hasPrefix {
		return 0
	}
	keyID, _ := strconv.ParseInt(prefix, 10, 64)
	return keyID
}

// createSecret returns a new secret that is valid for lifetime. It also deletes the expired secrets.
// Unless keyID is 0, the secret starts with it, and so its digest also protects keyID.
func (s sessionStore) createSecret(
	ctx context.Context, kind secretKind, keyID int64, lifetime time.Duration,
) (string, error) {
	secret := rand.Text()
	if keyID != 0 {
		secret = fmt.Sprintf("%d.%s", keyID, secret)
	}
	now := s.db.Now()
	rows := database.Rows{{s.computeDigest(kind, secret), int64(now.Add(lifetime))}}
	err := s.db.Write(ctx, func(tx *database.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM aftersave_admin_passes WHERE expires_at <= ?", int64(now))
		if err != nil {
			return err
		}
		return tx.Insert(ctx, "aftersave_admin_passes (digest, expires_at)", rows)
	})
	if err != nil {
		return "", fmt.Errorf("create %s secret: %w", kind, err)
	}
	return secret, nil
}

func (s sessionStore) isValidSecret(ctx context.Context, kind secretKind, secret string) (bool, error) {
	const query = "SELECT COUNT(*) FROM aftersave_admin_passes WHERE " + unexpiredSecretCondition
	var rowCount int
	err := s.db.GetContext(ctx, &rowCount, query, s.computeDigest(kind, secret), int64(s.db.Now()))
	if err != nil {
		return false, fmt.Errorf("read %s secret: %w", kind, err)
	}
	return rowCount > 0, nil
}

// consumeSecret deletes secret and reports whether it was valid. Among concurrent calls, only one returns true.
func (s sessionStore) consumeSecret(ctx context.Context, kind secretKind, secret string) (bool, error) {
	// Read first, so that an anonymous client cannot start write transactions with invalid secrets.
	isValid, err := s.isValidSecret(ctx, kind, secret)
	if err != nil || !isValid {
		return false, err
	}
	const statement = "DELETE FROM aftersave_admin_passes WHERE " + unexpiredSecretCondition
	var deletedCount int64
	err = s.db.Write(ctx, func(tx *database.Tx) error {
		result, err := tx.ExecContext(ctx, statement, s.computeDigest(kind, secret), int64(s.db.Now()))
		if err != nil {
			return err
		}
		deletedCount, err = result.RowsAffected()
		return err
	})
	if err != nil {
		return false, fmt.Errorf("delete %s secret: %w", kind, err)
	}
	return deletedCount == 1, nil
}

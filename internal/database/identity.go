package database

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
)

// Identity distinguishes this installation from others that share its storage. A backup keeps it; see Instance.
func (db *DB) Identity() string { return db.identity }

// DeriveKey returns the signing key for purpose, derived from the installation's secret.
func (db *DB) DeriveKey(purpose string) []byte {
	mac := hmac.New(sha256.New, db.secret)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (db *DB) loadIdentity(ctx context.Context) error {
	secret, err := db.LoadOrStoreSetting(ctx, "secret", rand.Text()+rand.Text())
	if err != nil {
		return err
	}
	db.secret = []byte(secret)
	// The schema name gives a copy in another schema a storage directory of its own.
	db.identity = fmt.Sprintf("%x", db.DeriveKey("identity of " + db.schema)[:6])
	return nil
}

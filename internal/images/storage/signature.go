package storage

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// SignOriginalPath returns a URL path of the original that needs no token for the duration validFor.
func (s *Store) SignOriginalPath(imageID string, validFor time.Duration) string {
	expiry := strconv.FormatInt(s.db.Now().Add(validFor).UTC().Unix(), 10)
	return BuildOriginalPath(imageID) + "?signature=" + s.buildSignature(imageID, expiry)
}

// VerifySignature reports whether signature, the query parameter from SignOriginalPath, is valid for imageID
// and has not expired.
func (s *Store) VerifySignature(imageID, signature string) bool {
	expiry, _, _ := strings.Cut(signature, ".")
	expirySeconds, err := strconv.ParseInt(expiry, 10, 64)
	if err != nil {
		return false
	}
	expected := s.buildSignature(imageID, expiry)
	return hmac.Equal([]byte(signature), []byte(expected)) && s.db.Now().UTC().Unix() < expirySeconds
}

func (s *Store) buildSignature(imageID, expiry string) string {
	mac := hmac.New(sha256.New, s.signingKey)
	mac.Write([]byte(expiry + "/" + imageID))
	return expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

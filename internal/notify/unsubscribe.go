package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"

	"aftersave/internal/database"
	"aftersave/internal/notify/mail"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
)

// UnsubscribePath is the prefix of the path of an unsubscribe URL. The rest of the path is a token.
const UnsubscribePath = "/unsubscribe/"

const tokenSignatureBytes = 16

// ErrInvalidToken reports an unsubscribe token that this installation did not sign.
var ErrInvalidToken = validation.New(validation.CodeUnsubscribeTokenInvalid, nil)

// Unsubscriber signs the unsubscribe URLs in mail, and handles the requests to them.
type Unsubscriber struct {
	db            *database.DB
	publicURL     string
	subscriptions *subscription.Store
	blocklist     *Blocklist
	composer      *mail.Composer
}

// buildURL returns the unsubscribe URL of key. The token contains no row id, so the URL remains valid
// after the recipient is deleted and created again.
func (u *Unsubscriber) buildURL(key subscription.AddressKey) string {
	return u.publicURL + UnsubscribePath + base64.RawURLEncoding.EncodeToString(u.signKey(key))
}

// signKey returns key followed by its signature.
func (u *Unsubscriber) signKey(key subscription.AddressKey) []byte {
	mac := hmac.New(sha256.New, u.db.DeriveKey("unsubscribe"))
	mac.Write([]byte(key))
	return append([]byte(key), mac.Sum(nil)[:tokenSignatureBytes]...)
}

func (u *Unsubscriber) verifyToken(token string) (subscription.AddressKey, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	key := subscription.AddressKey(decoded[:min(len(decoded), sha256.Size)])
	if err != nil || !hmac.Equal(decoded, u.signKey(key)) {
		return "", ErrInvalidToken
	}
	return key, nil
}

// Unsubscribe stops all mail to the address that token identifies, and cancels its pending deliveries.
func (u *Unsubscriber) Unsubscribe(ctx context.Context, token string) error {
	key, err := u.verifyToken(token)
	if err != nil {
		return err
	}
	address := subscription.BlockedAddress{Key: key, Status: subscription.StatusUnsubscribed}
	return u.blocklist.BlockAddresses(ctx, []subscription.BlockedAddress{address})
}

// WritePage writes the unsubscribe page of token to w, and changes no data.
// For an invalid token, it writes an error page and returns ErrInvalidToken.
func (u *Unsubscriber) WritePage(ctx context.Context, w io.Writer, token string) error {
	key, err := u.verifyToken(token)
	if err != nil {
		return errors.Join(err, u.composer.WritePage(w, mail.Page{State: "invalid"}))
	}
	recipient, err := u.subscriptions.FindRecipient(ctx, key)
	if err != nil {
		return err
	}
	page := mail.Page{State: "confirm", Language: recipient.Language}
	if recipient.Status == subscription.StatusUnsubscribed {
		page.State = "done"
	}
	return u.composer.WritePage(w, page)
}

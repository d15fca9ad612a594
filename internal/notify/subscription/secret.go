package subscription

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/notify/webhook"
	"aftersave/internal/validation"
)

const (
	// secretOverlap is how long requests are still signed with a replaced secret.
	secretOverlap = 24 * time.Hour
	// maxRetiredSecrets bounds the signature header. Several are kept so that a repeated rotation request
	// does not remove the secret that the receiver still uses.
	maxRetiredSecrets = 10
)

type retiredSecret struct {
	Secret    string        `json:"secret"`
	ExpiresAt database.Time `json:"expires_at"`
}

// retiredSecrets is either empty or a JSON array of retiredSecret, newest first.
type retiredSecrets string

// listUnexpired returns the secrets that expire after now.
func (encoded retiredSecrets) listUnexpired(now database.Time) ([]retiredSecret, error) {
	if encoded == "" {
		return nil, nil
	}
	var secrets []retiredSecret
	if err := json.Unmarshal([]byte(encoded), &secrets); err != nil {
		return nil, fmt.Errorf("decode retired secrets: %w", err)
	}
	return slices.DeleteFunc(secrets, func(s retiredSecret) bool { return s.ExpiresAt <= now }), nil
}

// ListSigningSecrets returns the current secret, followed by the retired secrets that expire after now.
func (r Recipient) ListSigningSecrets(now database.Time) ([]string, error) {
	retired, err := r.RetiredSecrets.listUnexpired(now)
	if err != nil {
		return nil, err
	}
	secrets := []string{r.Secret}
	for _, s := range retired {
		secrets = append(secrets, s.Secret)
	}
	return secrets, nil
}

// RotateSecret replaces the signing secret of a subscription's URL with secret or, if that is empty, a generated one.
// It returns the subscription with the new secret.
func (r *Registry) RotateSecret(ctx context.Context, subscriptionID int64, secret string) (Subscription, error) {
	rotated, err := r.store.ReadSubscription(ctx, subscriptionID)
	if err != nil {
		return Subscription{}, err
	}
	rotated.Secret = strings.TrimSpace(secret)
	var fieldErrors validation.Errors
	switch {
	case !rotated.IsWebhook():
		fieldErrors.Add("secret", validation.CodeSecretWebhookOnly, nil)
	case rotated.Secret == "":
		rotated.Secret = webhook.NewSecret()
	case !webhook.IsValidSecret(rotated.Secret):
		fieldErrors.Add("secret", validation.CodeSecretMalformed, nil)
	}
	if len(fieldErrors) > 0 {
		return Subscription{}, fieldErrors
	}
	key := hashAddress(rotated.WebhookURL)
	return rotated, r.store.db.Write(ctx, func(tx *database.Tx) error {
		if _, err := r.store.lockSubscriptions(ctx, tx); err != nil {
			return err
		}
		recipients, err := readRecipientsByKey(ctx, tx, []AddressKey{key})
		if err != nil {
			return err
		}
		if recipients[key] == nil {
			return ErrNotFound
		}
		return r.replaceSecret(ctx, tx, recipients[key], rotated.Secret)
	})
}

// rotateRequestedSecrets applies the secrets that writes specify for URLs that are already stored.
func (r *Registry) rotateRequestedSecrets(ctx context.Context, tx *database.Tx, writes []*pendingWrite) error {
	writes = slices.DeleteFunc(slices.Clone(writes), func(write *pendingWrite) bool { return write.Secret == "" })
	if len(writes) == 0 {
		return nil
	}
	recipients, err := readRecipientsByKey(ctx, tx, listAddressKeys(writes))
	if err != nil {
		return err
	}
	for _, write := range writes {
		recipient := recipients[write.addressKey]
		if recipient == nil {
			continue
		}
		if err := r.replaceSecret(ctx, tx, recipient, write.Secret); err != nil {
			return err
		}
	}
	return nil
}

// replaceSecret updates recipient and its row. The caller must have called lockSubscriptions.
func (r *Registry) replaceSecret(ctx context.Context, tx *database.Tx, recipient *Recipient, secret string) error {
	if secret == recipient.Secret {
		return nil
	}
	now := r.store.db.Now()
	retired, err := recipient.RetiredSecrets.listUnexpired(now)
	if err != nil {
		return err
	}
	retired = slices.DeleteFunc(retired, func(s retiredSecret) bool { return s.Secret == secret })
	retired = slices.Insert(retired, 0, retiredSecret{Secret: recipient.Secret, ExpiresAt: now.Add(secretOverlap)})
	encoded, err := json.Marshal(retired[:min(len(retired), maxRetiredSecrets)])
	if err != nil {
		return fmt.Errorf("encode retired secrets: %w", err)
	}
	recipient.Secret = secret
	recipient.RetiredSecrets = retiredSecrets(encoded)
	return updateSecrets(ctx, tx, recipient)
}

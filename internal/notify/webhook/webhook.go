// Package webhook signs and posts messages as the Standard Webhooks specification describes.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"aftersave/internal/outbound"
	"aftersave/internal/validation"
)

const secretPrefix = "whsec_"

// NewSecret generates a signing secret for an endpoint.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// IsValidSecret reports whether secret is secretPrefix followed by 24 to 64 bytes in base64.
func IsValidSecret(secret string) bool {
	encoded, hasPrefix := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	return hasPrefix && err == nil && len(key) >= 24 && len(key) <= 64
}

// Message is one request. Its ID stays the same on every attempt.
type Message struct {
	URL, ID string
	// Secrets holds the keys that each add a signature. There are several during a rotation.
	Secrets []string
	Body    []byte
}

// Sender posts messages.
type Sender struct{ client *http.Client }

// NewSender returns a Sender that uses transport, which restricts the addresses that it can connect to.
func NewSender(transport http.RoundTripper, timeout time.Duration) *Sender {
	return &Sender{client: &http.Client{
		Transport:     transport,
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Send posts m. It returns nil for a 2xx response, and a *StatusError for any other response.
// No error contains m.URL, which may include a secret.
func (s *Sender) Send(ctx context.Context, m Message) error {
	request, err := buildSignedRequest(ctx, m)
	if err != nil {
		return redactURL(err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return redactURL(err)
	}
	defer response.Body.Close()
	// Draining a short response body allows the connection to be reused.
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	if response.StatusCode/100 == 2 {
		return nil
	}
	retryAfter := outbound.ParseRetryAfter(response.Header.Get("Retry-After"), time.Now())
	return &StatusError{Status: response.StatusCode, RetryAfter: min(retryAfter, maxRetryAfter)}
}

func buildSignedRequest(ctx context.Context, m Message) (*http.Request, error) {
	now := time.Now()
	signatures := make([]string, len(m.Secrets))
	for i, secret := range m.Secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, err
		}
		signatures[i], err = signer.Sign(m.ID, now, m.Body)
		if err != nil {
			return nil, err
		}
	}
	request, err := outbound.NewRequest(ctx, http.MethodPost, m.URL, bytes.NewReader(m.Body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"aftersave"},
		"Webhook-Id":        {m.ID},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		"Webhook-Signature": {strings.Join(signatures, " ")},
		// A nil value sends no header, but makes net/http retry if the endpoint has closed the idle connection.
		"Idempotency-Key": nil,
	}
	return request, nil
}

// redactURL converts err to a coded error whose message does not contain the request URL.
func redactURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		if urlErr.Timeout() {
			return validation.New(validation.CodeWebhookTimeout, nil)
		}
		err = urlErr.Err
	}
	return validation.New(validation.CodeWebhookUnreachable, validation.Args{"Cause": err})
}

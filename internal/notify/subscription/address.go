package subscription

import (
	"crypto/sha256"
	"net/mail"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"aftersave/internal/validation"
)

const (
	maxLocalPartBytes = 64
	maxEmailBytes     = 254
	maxURLBytes       = 2000
)

// AddressKey is the SHA-256 hash of a normalized address. An opt-out needs to store only this key.
type AddressKey string

func hashEmail(email string) AddressKey { return hashAddress(strings.ToLower(email)) }

func hashAddress(address string) AddressKey {
	sum := sha256.Sum256([]byte(address))
	return AddressKey(sum[:])
}

// parseAddressKey returns the key of input, which is a mail address or a webhook URL that is not normalized yet.
func parseAddressKey(input string) AddressKey {
	webhookURL, err := normalizeWebhookURL(input)
	if err == nil && strings.Contains(webhookURL, "://") {
		return hashAddress(webhookURL)
	}
	email, err := normalizeEmail(input)
	if err == nil {
		return hashEmail(email)
	}
	return hashAddress(input)
}

// normalizeEmail returns input without a display name, and with its domain in lower-case ASCII.
// It preserves the case of the local part, which the receiving server may treat as significant.
func normalizeEmail(input string) (string, error) {
	parsed, err := mail.ParseAddress(strings.TrimSpace(input))
	if err != nil {
		return "", validation.New(validation.CodeEmailMalformed, nil)
	}
	localPart, unicodeDomain, _ := strings.CutLast(parsed.Address, "@")
	domain, err := idna.Lookup.ToASCII(unicodeDomain)
	email := localPart + "@" + domain
	switch {
	case err != nil || !strings.Contains(domain, ".") && domain != "localhost":
		return "", validation.New(validation.CodeEmailDomainIncomplete, nil)
	case strings.ContainsFunc(localPart, isUnsupportedInLocalPart):
		return "", validation.New(validation.CodeEmailCharacterUnsupported, nil)
	case len(localPart) > maxLocalPartBytes || len(email) > maxEmailBytes:
		return "", validation.New(validation.CodeEmailTooLong, nil)
	}
	return email, nil
}

func isUnsupportedInLocalPart(r rune) bool {
	return r > unicode.MaxASCII || strings.ContainsRune(" \t\"(),:;<>@[\\]", r)
}

// normalizeWebhookURL removes the fragment of input, and converts only its scheme and host to lower case,
// because paths and queries often contain case-sensitive keys.
func normalizeWebhookURL(input string) (string, error) {
	parsed, err := url.Parse(strings.TrimSpace(input))
	if err != nil {
		return "", validation.New(validation.CodeInvalidHTTPURL, nil)
	}
	parsed.Host = strings.ToLower(parsed.Host)
	parsed.Fragment = ""
	normalized := parsed.String()
	if len(normalized) > maxURLBytes {
		return "", validation.New(validation.CodeWebhookURLTooLong, validation.Args{"Limit": maxURLBytes})
	}
	return normalized, nil
}

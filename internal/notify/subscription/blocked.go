package subscription

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"aftersave/internal/validation"
)

// BlockedAddress is a mail address to which no mail is sent.
type BlockedAddress struct {
	// Email is empty for an opt-out whose subscriptions were deleted.
	Email string
	// SHA256 is the hexadecimal hash of the lower-case address.
	SHA256 string
	// Status is StatusUnsubscribed or StatusDisabled.
	Status Status
	Key    AddressKey
}

// ParseBlockedAddress identifies an address by email or, if email is blank, by its hexadecimal hash.
// The error is of type validation.Errors.
func ParseBlockedAddress(email, hash string, status Status) (BlockedAddress, error) {
	var fieldErrors validation.Errors
	if strings.TrimSpace(email) != "" || hash == "" {
		normalized, err := normalizeEmail(email)
		if err != nil {
			fieldErrors.AddCause("email", err)
			return BlockedAddress{}, fieldErrors
		}
		return BlockedAddress{Email: normalized, Status: status, Key: hashEmail(normalized)}, nil
	}
	key, err := hex.DecodeString(hash)
	if err != nil || len(key) != sha256.Size {
		fieldErrors.Add("email_sha256", validation.CodeEmailHashMalformed, nil)
		return BlockedAddress{}, fieldErrors
	}
	return BlockedAddress{SHA256: hash, Status: status, Key: AddressKey(key)}, nil
}

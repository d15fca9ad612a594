// Package prefixindex stores the index keys of product names in sorted order, in a Redis sorted set or in a table, so
// that suggestions can scan them by prefix.
package prefixindex

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/search/text"
)

// Set is an ordered set of members: a Table or a SortedSet.
type Set interface {
	// GetKind returns "redis" or "table".
	GetKind() string
	// ApplyRenames completes renames as part of tx.
	ApplyRenames(ctx context.Context, tx *database.Tx, renames []Rename) error
	// ScanPrefix returns the first limit members that start with prefix and are greater than after.
	ScanPrefix(ctx context.Context, prefix string, after Member, limit int) ([]Member, error)
	// FindMissing returns the members of names that are not in the set.
	FindMissing(ctx context.Context, names []Name) ([]Member, error)
	// PruneMembers removes members of outdated product versions, if the implementation stores versions.
	PruneMembers(ctx context.Context, outdated []Member) error

	// ReadCheckpoint returns the stored refill checkpoint, or "" if the set has lost data since it was written. If
	// that saves round trips, it also returns the first ScanPrefix result for each of prefixes.
	ReadCheckpoint(ctx context.Context, prefixes []string, limit int) (checkpoint string, scans [][]Member, err error)
	// ClearMembers deletes all members and stores checkpoint.
	ClearMembers(ctx context.Context, checkpoint string) error
	// FillNames adds names, and then stores newCheckpoint if the checkpoint still equals oldCheckpoint.
	FillNames(ctx context.Context, names []Name, oldCheckpoint, newCheckpoint string) error
}

// Name is one version of a product's names, with their keys.
type Name struct {
	ProductID, Version int64
	Text               string
	keys               []string
}

// nameSeparator separates the names of one product in Name.Text.
const nameSeparator = "\n"

// JoinNames returns the Name.Text of a product that has names, one for each language.
func JoinNames(names []string) string {
	lines := make([]string, len(names))
	for i, name := range names {
		lines[i] = strings.ReplaceAll(name, nameSeparator, " ")
	}
	return strings.Join(lines, nameSeparator)
}

// BuildKeys returns the sorted, distinct index keys of names. An empty name has no keys.
func BuildKeys(names []string) []string {
	var keys []string
	for _, name := range names {
		keys = append(keys, text.ParseName(name).BuildIndexKeys()...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// NewName computes the index keys of joinedNames, which is a result of JoinNames.
func NewName(productID, version int64, joinedNames string) Name {
	keys := BuildKeys(strings.Split(joinedNames, nameSeparator))
	return Name{ProductID: productID, Version: version, Text: joinedNames, keys: keys}
}

// Rename replaces the name of a product. OldText is empty if the product had no indexed name.
type Rename struct {
	OldVersion int64
	OldText    string
	New        Name
	// IsRepair forces a write of New even if its text equals OldText.
	IsRepair bool
}

// Member is a key, a zero byte, and the product's id and version as varints.
type Member string

func (n Name) appendMembers(members []Member, version int64) []Member {
	encodedID := binary.AppendUvarint([]byte{0}, uint64(n.ProductID))
	suffix := string(binary.AppendUvarint(encodedID, uint64(version)))
	for _, key := range n.keys {
		members = append(members, Member(key+suffix))
	}
	return members
}

// Decode returns the index key, product id and version that member encodes.
func (member Member) Decode() (key string, productID, version int64) {
	key, suffix, _ := strings.Cut(string(member), "\x00")
	id, size := binary.Uvarint([]byte(suffix))
	decodedVersion, _ := binary.Uvarint([]byte(suffix[max(size, 0):]))
	return key, int64(id), int64(decodedVersion)
}

// prefixEnd, appended to a prefix, forms a string that is greater than every member with that prefix.
const prefixEnd = "\xff"

// getScanStart returns the exclusive lower bound of a ScanPrefix call.
func getScanStart(prefix string, after Member) string { return max(prefix, string(after)) }

package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// locationRenewalInterval is how often a process updates seen_at of its fingerprints.
	locationRenewalInterval = 24 * time.Hour
	// locationRetention is how long a fingerprint that no process renews is kept. Each container adds one.
	locationRetention = 30 * 24 * time.Hour
)

// locationRow is one fingerprint of an instance. The original database and each copy are separate instances.
type locationRow struct {
	Fingerprint     string `db:"fingerprint"`
	IsServer        bool   `db:"is_server"`
	Instance        string `db:"instance"`
	OutboundEnabled bool   `db:"outbound_enabled"`
	SeenAt          Time   `db:"seen_at"`
}

// Instance distinguishes this database from its copies and from other installations on a shared Redis server.
func (db *DB) Instance() string { return db.instance }

// OutboundCondition returns an SQL condition that is false while this database is a copy on which
// EnableOutbound has not been called. It also becomes false when another instance's backup is loaded
// under a running process.
func (db *DB) OutboundCondition() string {
	return "EXISTS (SELECT 1 FROM aftersave_locations WHERE outbound_enabled = 1 AND fingerprint IN ('" +
		strings.Join(db.location.addresses, "','") + "'))"
}

// IsOutboundEnabled evaluates OutboundCondition.
func (db *DB) IsOutboundEnabled(ctx context.Context) (bool, error) {
	var enabled bool
	if err := db.GetContext(ctx, &enabled, "SELECT "+db.OutboundCondition()); err != nil {
		return false, fmt.Errorf("read the outbound state: %w", err)
	}
	return enabled, nil
}

// EnableOutbound lets all processes of this instance send. It deletes the locations of other instances,
// so that a backup of this one counts as a copy there too.
func (db *DB) EnableOutbound(ctx context.Context) error {
	instance, err := db.registerLocation(ctx, false)
	if err != nil {
		return err
	}
	err = db.Write(ctx, func(tx *Tx) error {
		if err := tx.ExecDeferred(ctx, "DELETE FROM aftersave_locations WHERE instance <> ?", instance); err != nil {
			return err
		}
		return tx.ExecDeferred(ctx, "UPDATE aftersave_locations SET outbound_enabled = 1")
	})
	if err != nil {
		return fmt.Errorf("enable outbound requests: %w", err)
	}
	return nil
}

// registerLocation stores the current fingerprints under the instance that has any of them, or else under
// a new one with outbound requests disabled, and returns that instance. With atStart, a database that has
// no location yet is the original; at other times it is a backup that is still being loaded.
func (db *DB) registerLocation(ctx context.Context, atStart bool) (string, error) {
	current := db.location
	if db.Dialect == MySQL {
		var err error
		current.server, err = db.identifyMySQLServer(ctx)
		if err != nil {
			return "", err
		}
	}
	var stored []locationRow
	const query = "SELECT fingerprint, is_server, instance, outbound_enabled, seen_at FROM aftersave_locations"
	if err := db.SelectContext(ctx, &stored, query); err != nil {
		return "", fmt.Errorf("read the database's locations: %w", err)
	}
	fingerprints := current.listFingerprints()
	matches := slices.DeleteFunc(slices.Clone(stored), func(row locationRow) bool {
		return !slices.Contains(fingerprints, row.Fingerprint)
	})

	var owner locationRow
	switch {
	case len(matches) > 0:
		owner = matches[0]
	case len(stored) == 0 && atStart:
		owner = locationRow{Instance: db.identity, OutboundEnabled: true}
	default:
		// All processes of a copy derive the same instance, also when they start together.
		owner = locationRow{Instance: computeFingerprint(db.identity, current.server)[:len(db.identity)]}
	}
	if len(matches) == len(fingerprints) && db.Now().Sub(owner.SeenAt) < locationRenewalInterval {
		return owner.Instance, nil
	}
	err := db.Write(ctx, func(tx *Tx) error { return writeLocation(ctx, tx, current, owner, db.Now()) })
	if err != nil {
		return "", fmt.Errorf("store the database's location: %w", err)
	}
	return owner.Instance, nil
}

// writeLocation keeps one server for each instance, because a former primary can be reused for a copy.
func writeLocation(ctx context.Context, tx *Tx, current location, owner locationRow, now Time) error {
	err := tx.ExecDeferred(ctx, `DELETE FROM aftersave_locations
		WHERE instance = ? AND (is_server = 1 AND fingerprint <> ? OR seen_at < ?)`,
		owner.Instance, current.server, int64(now.Add(-locationRetention)))
	if err != nil {
		return err
	}
	var rows Rows
	for _, fingerprint := range current.listFingerprints() {
		isServer := fingerprint == current.server
		rows = append(rows, []any{fingerprint, isServer, owner.Instance, owner.OutboundEnabled, int64(now)})
	}
	const into = "aftersave_locations (fingerprint, is_server, instance, outbound_enabled, seen_at)"
	return tx.Upsert(ctx, into, "seen_at = new.seen_at", rows)
}

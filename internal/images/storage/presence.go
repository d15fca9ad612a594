package storage

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A copy of a database, such as one for staging, has the identity of its source and therefore the same storage
// directory. To detect this, each database keeps a marker file there and periodically replaces it with one of a
// new name. A marker whose name the database has not recorded belongs to another copy.
const (
	// PresenceInterval is the interval at which RenewPresence must be called.
	PresenceInterval = 10 * time.Minute
	// presenceTTL is the age of a marker after which its database is assumed to no longer exist.
	presenceTTL       = 7 * 24 * time.Hour
	presenceDirectory = "presence"
	// presenceSetting stores the names of this database's markers, separated by spaces.
	presenceSetting = "storage presence"
)

// RenewPresence replaces this database's marker with one of a new name, and removes expired markers.
func (s *Store) RenewPresence(ctx context.Context) error {
	ownNames, foreignMarkers, err := s.listMarkers(ctx)
	if err != nil {
		return err
	}
	// Record the names before changing any file, so that a crash leaves no unrecorded marker.
	newName := NewID()
	recordedNames := append(slices.Clone(ownNames), newName)
	if err := s.writeSetting(ctx, presenceSetting, strings.Join(recordedNames, " ")); err != nil {
		return err
	}
	err = s.backend.createFile(ctx, presenceDirectory+"/"+newName, func(*os.File) error { return nil })
	if err != nil {
		return err
	}
	obsoleteNames := ownNames
	for _, marker := range foreignMarkers {
		if s.isMarkerExpired(marker) {
			obsoleteNames = append(obsoleteNames, marker.name)
		}
	}
	for _, name := range obsoleteNames {
		if err := s.backend.removeFile(ctx, presenceDirectory+"/"+name); err != nil {
			return err
		}
	}
	return nil
}

// VerifyExclusiveUse returns an error while another copy of the database may be using this storage.
// A new copy detects its source only after the source's next RenewPresence.
func (s *Store) VerifyExclusiveUse(ctx context.Context) error {
	_, foreignMarkers, err := s.listMarkers(ctx)
	if err != nil {
		return err
	}
	for _, marker := range foreignMarkers {
		if !s.isMarkerExpired(marker) {
			return fmt.Errorf("another copy of this database used %s at %s, "+
				"so unused files stay until a week after that; give a staging copy a --storage of its own",
				s, marker.modifiedAt.UTC().Format(time.RFC3339))
		}
	}
	return nil
}

func (s *Store) isMarkerExpired(marker fileInfo) bool {
	return s.db.Now().UTC().Sub(marker.modifiedAt) > presenceTTL
}

// listMarkers lists the files before it reads presenceSetting, so that a marker that this database
// creates concurrently is not classified as foreign.
func (s *Store) listMarkers(ctx context.Context) (ownNames []string, foreignMarkers []fileInfo, err error) {
	var markers []fileInfo
	for marker, err := range s.backend.listDirectory(ctx, presenceDirectory) {
		if err != nil {
			return nil, nil, fmt.Errorf("list presence markers: %w", err)
		}
		markers = append(markers, marker)
	}
	setting, err := s.db.LoadOrStoreSetting(ctx, presenceSetting, "")
	if err != nil {
		return nil, nil, err
	}
	recordedNames := strings.Fields(setting)
	for _, marker := range markers {
		if slices.Contains(recordedNames, marker.name) {
			ownNames = append(ownNames, marker.name)
		} else {
			foreignMarkers = append(foreignMarkers, marker)
		}
	}
	return ownNames, foreignMarkers, nil
}

package storage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"aftersave/internal/database"
)

// A process that starts adds a stamp, a random id, to the storage and records it in the database.
// Storage without the recorded stamp is another directory, or an outdated copy.
const (
	stampDirectory = "stamps"
	// stampSetting has a value of the form "STAMP LOCATION".
	stampSetting = "storage"
)

// registerStamp verifies the storage against the database's stamp, unless that stamp is adoptedStamp, and
// records a new stamp. It verifies first, so that a rejected start creates no directory.
func (s *Store) registerStamp(ctx context.Context, adoptedStamp string) error {
	recorded, err := database.ReadSetting(ctx, s.db, stampSetting)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	isVerified := recorded != "" && !strings.HasPrefix(recorded, adoptedStamp+" ")
	if isVerified {
		if err := s.verifyStampSetting(ctx, recorded); err != nil {
			return err
		}
	}
	if err := s.backend.initialize(); err != nil {
		return err
	}
	history, err := s.readStampHistory(ctx)
	if err != nil {
		return err
	}
	stamp, err := s.writeStampFile(ctx, history)
	if err != nil && isVerified {
		return nil // A full disk must not prevent a restart.
	}
	if err != nil {
		return err
	}
	if err := s.recordStamp(ctx, stamp, recorded == ""); err != nil {
		return err
	}
	// A failure leaves redundant files, which the next start or CompactStamps removes.
	_ = s.removeStampFiles(ctx, history.historyFiles)
	return nil
}

// recordStamp stores stamp in the database. Processes that start together on a new database must agree on one
// storage, so with isFirstStart it verifies the stamp of the process that stored one first.
func (s *Store) recordStamp(ctx context.Context, stamp string, isFirstStart bool) error {
	value := stamp + " " + s.String()
	if !isFirstStart {
		return s.writeSetting(ctx, stampSetting, value)
	}
	recorded, err := s.db.LoadOrStoreSetting(ctx, stampSetting, value)
	if err != nil || recorded == value {
		return err
	}
	if err := s.verifyStampSetting(ctx, recorded); err != nil {
		return errors.Join(err, s.removeStampFiles(ctx, []string{stamp}))
	}
	return nil
}

// VerifyStamp checks that this is still the storage that the database's other processes use. Call it before
// treating a missing file as lost.
func (s *Store) VerifyStamp(ctx context.Context) error {
	recorded, err := database.ReadSetting(ctx, s.db, stampSetting)
	if err != nil {
		return err
	}
	return s.verifyStampSetting(ctx, recorded)
}

// verifyStampSetting returns an error unless the storage has the stamp in setting, a value of stampSetting.
func (s *Store) verifyStampSetting(ctx context.Context, setting string) error {
	stamp, location, _ := strings.Cut(setting, " ")
	history, err := s.readStampHistory(ctx)
	if err != nil || history.stamps[stamp] {
		return err
	}
	return fmt.Errorf("this database keeps its images in %s, and %s is not that storage or a current copy of it; "+
		"give every process one shared directory or bucket with --storage, "+
		"or, if the old storage is permanently lost, start once with --adopt-storage %s", location, s, stamp)
}

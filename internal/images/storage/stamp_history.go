package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// stampHistory is the content of the stamp directory.
//
// A restored backup or a copy of the database can name any earlier stamp, so no stamp is ever dropped. Each new
// file is named by its own stamp and lists all earlier ones, which makes the files that it was built from
// redundant. A process removes only files that its own file covers, so concurrent starts lose no stamp.
type stampHistory struct {
	stamps map[string]bool
	// historyFiles are the names of the files that list stamps.
	historyFiles []string
	// emptyFiles are the names of the files without content. Commit 0b288ee wrote one at each start, and a
	// process of that version looks its stamp up by file name.
	emptyFiles []string
}

// readStampHistory reads every stamp file. A concurrent start can replace a file during the listing or after it,
// so it repeats until two consecutive listings agree.
func (s *Store) readStampHistory(ctx context.Context) (stampHistory, error) {
	files, err := s.listStampFiles(ctx)
	for err == nil {
		history, readErr := s.readStampFiles(ctx, files)
		previousFiles := files
		files, err = s.listStampFiles(ctx)
		if err == nil && maps.Equal(files, previousFiles) {
			return history, readErr
		}
	}
	return stampHistory{}, fmt.Errorf("list the stamps: %w", err)
}

// listStampFiles returns the size of each stamp file by its name.
func (s *Store) listStampFiles(ctx context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	for file, err := range s.backend.listDirectory(ctx, stampDirectory) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		if _, err := buildFileKey(file.name, ""); err == nil {
			sizes[file.name] = file.size
		}
	}
	return sizes, nil
}

func (s *Store) readStampFiles(ctx context.Context, sizes map[string]int64) (stampHistory, error) {
	history := stampHistory{stamps: map[string]bool{}}
	for name, size := range sizes {
		history.stamps[name] = true
		if size == 0 {
			history.emptyFiles = append(history.emptyFiles, name)
			continue
		}
		content := make([]byte, size)
		if err := s.backend.readAt(ctx, stampDirectory+"/"+name, content, 0); err != nil {
			return history, fmt.Errorf("read the stamp file %s: %w", name, err)
		}
		for stamp := range strings.FieldsSeq(string(content)) {
			if len(stamp) == idLength { // A crash can truncate the last line.
				history.stamps[stamp] = true
			}
		}
		history.historyFiles = append(history.historyFiles, name)
	}
	return history, nil
}

// writeStampFile stores history together with a new stamp, which it returns.
func (s *Store) writeStampFile(ctx context.Context, history stampHistory) (string, error) {
	stamp := NewID()
	lines := append(slices.Sorted(maps.Keys(history.stamps)), stamp)
	return stamp, s.backend.createFile(ctx, stampDirectory+"/"+stamp, func(file *os.File) error {
		_, err := io.WriteString(file, strings.Join(lines, "\n")+"\n")
		return wrapUnavailable(err)
	})
}

func (s *Store) removeStampFiles(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := s.backend.removeFile(ctx, stampDirectory+"/"+name); err != nil {
			return fmt.Errorf("remove the stamp file %s: %w", name, err)
		}
	}
	return nil
}

// CompactStamps merges all stamp files into one, including the empty files that a start keeps.
// Call it only after VerifyExclusiveUse has succeeded: another database's process may need an empty file.
func (s *Store) CompactStamps(ctx context.Context) error {
	history, err := s.readStampHistory(ctx)
	if err != nil {
		return err
	}
	names := slices.Concat(history.historyFiles, history.emptyFiles)
	if len(names) <= 1 {
		return nil
	}
	if _, err := s.writeStampFile(ctx, history); err != nil {
		return fmt.Errorf("write the merged stamp file: %w", err)
	}
	return s.removeStampFiles(ctx, names)
}

package spreadsheet

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// tempPrefix starts the name of every temporary file and directory of this package.
const tempPrefix = "aftersave-scratch-"

// TempFile is a temporary file that is removed when it is closed or, except on Windows, when the process exits.
type TempFile struct{ *os.File }

// NewTempFile creates an empty file in os.TempDir.
func NewTempFile() (*TempFile, error) {
	file, err := os.CreateTemp("", tempPrefix)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // On Windows this fails while the file is open, so Close repeats it.
	return &TempFile{File: file}, nil
}

// Close closes and removes the file.
func (s *TempFile) Close() error {
	defer os.Remove(s.Name())
	return s.File.Close()
}

// RemoveStaleTempFiles removes from directory the temporary files that a killed process left over a day ago.
// It ignores errors: in a shared directory, an entry may belong to another user.
func RemoveStaleTempFiles(directory string) {
	const maxAge = 24 * time.Hour
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > maxAge {
			_ = os.RemoveAll(filepath.Join(directory, entry.Name()))
		}
	}
}

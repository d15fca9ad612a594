package app

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"aftersave/internal/cli"
)

const temporaryTokenPrefix = ".token-"

// loadOrCreateToken returns the token stored in dataDirectory, and generates one if there is none.
func loadOrCreateToken(dataDirectory string) (string, error) {
	path := filepath.Join(dataDirectory, cli.TokenFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err := createToken(path)
		// ErrExist and ErrNotExist mean that another process created the token first.
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("create the token: %w", err)
		}
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	removeTemporaryTokenFiles(dataDirectory)
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("%s is empty; delete it to get a new token", path)
	}
	return token, nil
}

// removeTemporaryTokenFiles removes the files of processes that were killed in createToken.
func removeTemporaryTokenFiles(dataDirectory string) {
	names, _ := fs.Glob(os.DirFS(dataDirectory), temporaryTokenPrefix+"[0-9]*") // The pattern is valid.
	for _, name := range names {
		_ = os.Remove(filepath.Join(dataDirectory, name)) // The next start retries.
	}
}

// createToken hard-links a complete temporary file to path, so that concurrent processes read the same token.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), temporaryTokenPrefix) // Its mode is 0600.
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(rand.Text() + rand.Text() + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), path)
}

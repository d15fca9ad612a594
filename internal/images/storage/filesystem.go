package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

const directoryPageSize = 1024

// filesystemBackend stores files on a local or mounted disk.
type filesystemBackend struct{ rootPath string }

func openFilesystemBackend(parentPath, directoryName string) (filesystemBackend, error) {
	rootPath, err := filepath.Abs(filepath.Join(parentPath, directoryName))
	return filesystemBackend{rootPath: rootPath}, err
}

// initialize creates every directory. A write therefore never has to create and sync one, and a directory
// that is missing later indicates an unavailable disk.
func (b filesystemBackend) initialize() error {
	for _, directory := range append(strings.Split(Shards, ""), stampDirectory, presenceDirectory) {
		if err := os.MkdirAll(filepath.Join(b.rootPath, directory), 0o750); err != nil {
			return err
		}
	}
	return errors.Join(syncDirectory(os.Open, b.rootPath), syncDirectory(os.Open, filepath.Dir(b.rootPath)))
}

func (b filesystemBackend) String() string {
	hostname, _ := os.Hostname() // The name only distinguishes machines in a message.
	return hostname + ":" + b.rootPath
}

// openParent returns the directory of key as an os.Root, and the file name of key, which cannot escape it.
// Each operation opens its own root, because a long-lived one would not detect an unmount or a remount.
func (b filesystemBackend) openParent(key string) (parent *os.Root, name string, err error) {
	directory, name, _ := strings.Cut(key, "/")
	parent, err = os.OpenRoot(filepath.Join(b.rootPath, directory))
	return parent, name, wrapUnavailable(err)
}

// createFile writes directly to the final name. No reader knows that name before the file is complete,
// so a rename would only add a second directory sync.
func (b filesystemBackend) createFile(_ context.Context, key string, writeContent func(*os.File) error) error {
	parent, name, err := b.openParent(key)
	if err != nil {
		return err
	}
	defer parent.Close()
	return createDurableFile(parent, name, writeContent)
}

func (b filesystemBackend) replaceFile(_ context.Context, key string, writeContent func(*os.File) error) error {
	parent, name, err := b.openParent(key)
	if err != nil {
		return err
	}
	defer parent.Close()
	// The temporary name has the format of a rendition, so the clean-up job removes the file after a crash.
	temporaryName := name + "." + NewID()
	if err := createDurableFile(parent, temporaryName, writeContent); err != nil {
		return err
	}
	if err := parent.Rename(temporaryName, name); err != nil {
		return wrapUnavailable(errors.Join(err, parent.Remove(temporaryName)))
	}
	return wrapUnavailable(syncDirectory(parent.Open, "."))
}

func (b filesystemBackend) openFile(_ context.Context, key string) (*os.File, error) {
	parent, name, err := b.openParent(key)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	file, err := parent.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotFound
	}
	return file, wrapUnavailable(err)
}

func (b filesystemBackend) readAt(ctx context.Context, key string, buffer []byte, offset int64) error {
	file, err := b.openFile(ctx, key)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		return ErrNotFound
	}
	return wrapUnavailable(err)
}

func (b filesystemBackend) removeFile(_ context.Context, key string) error {
	parent, name, err := b.openParent(key)
	if err == nil {
		defer parent.Close()
		err = wrapUnavailable(parent.Remove(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b filesystemBackend) listDirectory(ctx context.Context, directory string) iter.Seq2[fileInfo, error] {
	return func(yield func(fileInfo, error) bool) {
		directoryFile, err := os.Open(filepath.Join(b.rootPath, directory))
		if err != nil {
			yield(fileInfo{}, wrapUnavailable(err))
			return
		}
		defer directoryFile.Close()
		for {
			page, err := directoryFile.Readdir(directoryPageSize)
			if errors.Is(err, io.EOF) {
				return
			}
			if err := errors.Join(wrapUnavailable(err), ctx.Err()); err != nil {
				yield(fileInfo{}, err)
				return
			}
			for _, info := range page {
				if !yield(fileInfo{name: info.Name(), size: info.Size(), modifiedAt: info.ModTime()}, nil) {
					return
				}
			}
		}
	}
}

func createDurableFile(parent *os.Root, name string, writeContent func(*os.File) error) error {
	file, err := parent.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return wrapUnavailable(err)
	}
	err = writeContent(file)
	if err == nil {
		err = wrapUnavailable(syncFileAndParent(file, parent))
	}
	closeErr := file.Close()
	if err == nil {
		err = wrapUnavailable(closeErr)
	}
	if err != nil {
		_ = parent.Remove(name) // If this fails, the clean-up job removes the file.
	}
	return err
}

// syncFileAndParent runs both syncs concurrently, so that they can share one journal commit.
func syncFileAndParent(file *os.File, parent *os.Root) error {
	parentResult := make(chan error, 1)
	go func() { parentResult <- syncDirectory(parent.Open, ".") }()
	fileErr := file.Sync()
	return errors.Join(fileErr, <-parentResult)
}

func syncDirectory(openFile func(string) (*os.File, error), path string) error {
	directory, err := openFile(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// Package imagedir reads the shop's own image files, from the directory that --source-image-dir names.
// The paths come from the shop's data, so no file outside that directory is opened.
package imagedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/zeebo/xxh3"

	"aftersave/internal/validation"
	"aftersave/product"
)

// Directory is the root of the paths. With the zero value, every path is an error.
type Directory struct {
	absolutePath string
}

// New returns the directory at path, which must be accessible. For an empty path it returns the zero value.
func New(path string) (Directory, error) {
	if path == "" {
		return Directory{}, nil
	}
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return Directory{}, err
	}
	root, err := os.OpenRoot(absolutePath)
	if err != nil {
		return Directory{}, err
	}
	return Directory{absolutePath: absolutePath}, root.Close()
}

// Reader reads the files of one batch. It is not safe for concurrent use.
type Reader struct {
	directory Directory
	// root is nil until the first file is opened.
	root *os.Root
	// uploadsByPath spares the variants of a product from opening the same files.
	uploadsByPath map[string]product.Upload
}

// Open returns a reader, which the caller must close. Each reader resolves the directory's path again, so that
// a new mount or a deploy that replaces a symbolic link takes effect.
func (d Directory) Open() *Reader {
	return &Reader{directory: d, uploadsByPath: map[string]product.Upload{}}
}

// Close does not close the files that OpenFile has returned.
func (r *Reader) Close() {
	if r.root != nil {
		_ = r.root.Close()
	}
}

// ResolveUpload checks that path is a readable file, and returns an upload whose job copies it. Another size or
// modification time gives another digest, and so a new image. Every error is a *validation.Error.
func (r *Reader) ResolveUpload(path string) (product.Upload, error) {
	if upload, isCached := r.uploadsByPath[path]; isCached {
		return upload, nil
	}
	file, info, err := r.openRegularFile(path)
	if err != nil {
		return product.Upload{}, err
	}
	_ = file.Close()
	relativePath := r.directory.makeRelative(path)
	identity := fmt.Sprintf("%s\x00%d\x00%d", relativePath, info.Size(), info.ModTime().Unix())
	upload := product.Upload{SourcePath: relativePath, Digest: fmt.Sprintf("%x", xxh3.HashString128(identity).Bytes())}
	r.uploadsByPath[path] = upload
	return upload, nil
}

// OpenFile opens the regular file at path. Every error is a *validation.Error.
func (r *Reader) OpenFile(path string) (*os.File, error) {
	file, _, err := r.openRegularFile(path)
	return file, err
}

// CheckDirectory returns a *validation.Error unless path is the directory itself, or a directory inside it.
func (r *Reader) CheckDirectory(path string) error {
	if err := r.openRoot(); err != nil {
		return err
	}
	info, err := r.root.Stat(r.directory.makeRelative(path))
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !info.IsDir():
		return newPathError(validation.CodeImagePathNotDirectory, path, nil)
	case err != nil:
		return describeOpenError(path, err)
	}
	return nil
}

func (r *Reader) openRegularFile(path string) (*os.File, fs.FileInfo, error) {
	if err := r.openRoot(); err != nil {
		return nil, nil, err
	}
	// Without O_NONBLOCK, opening a named pipe would wait for its writer.
	file, err := r.root.OpenFile(r.directory.makeRelative(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, describeOpenError(path, err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, newPathError(validation.CodeImagePathNotFile, path, nil)
	}
	return file, info, nil
}

func (r *Reader) openRoot() (err error) {
	if r.directory.absolutePath == "" {
		return validation.New(validation.CodeImageDirectoryNotSet, nil)
	}
	if r.root == nil {
		r.root, err = os.OpenRoot(r.directory.absolutePath)
	}
	if err != nil {
		return validation.New(validation.CodeImageDirectoryUnreadable, validation.Args{"Cause": err})
	}
	return nil
}

// makeRelative also accepts an absolute path. For one outside the directory, the result starts with "..",
// which os.Root refuses.
func (d Directory) makeRelative(path string) string {
	if relativePath, err := filepath.Rel(d.absolutePath, path); err == nil {
		return relativePath
	}
	return filepath.Clean(path)
}

func describeOpenError(path string, err error) error {
	errno, isSystemError := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return newPathError(validation.CodeImagePathNotFound, path, nil)
	case isSystemError:
		return newPathError(validation.CodeImagePathUnreadable, path, errno)
	}
	// The only other error of os.Root, which it does not export, is that the path leaves the directory.
	return newPathError(validation.CodeImagePathOutside, path, nil)
}

func newPathError(code validation.Code, path string, cause error) error {
	return validation.New(code, validation.Args{"Path": fmt.Sprintf("%.300q", path), "Cause": cause})
}

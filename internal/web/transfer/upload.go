// Package transfer handles the file uploads and downloads of imports and exports, for the API and the admin pages.
// The caller must have authenticated each request.
package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"

	"aftersave/internal/catalogio"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
	"aftersave/internal/web/form"
)

const (
	filePartName   = "file"
	maxPartCount   = 1000
	maxUploadBytes = catalogio.MaxFileBytes + form.MaxTextBytes
)

// UploadHandler receives an uploaded file, which is deleted when it returns. The options are the query parameters
// and the text fields of the form; a field overrides a parameter with the same name.
type UploadHandler func(file multipart.File, header *multipart.FileHeader, options url.Values) error

// ReceiveUpload copies the multipart part named "file" to a temporary file, and passes it to handleUpload.
func ReceiveUpload(w http.ResponseWriter, r *http.Request, handleUpload UploadHandler) error {
	if r.ContentLength > maxUploadBytes {
		return catalogio.ErrTooLarge
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxUploadBytes)
	parts, err := r.MultipartReader()
	if err != nil {
		return validation.New(validation.CodeMultipartRequired, nil)
	}
	temporaryFile, err := spreadsheet.NewTempFile()
	if err != nil {
		return fmt.Errorf("create the upload's temporary file: %w", err)
	}
	defer temporaryFile.Close()
	upload, err := readUploadForm(parts, temporaryFile)
	if err != nil {
		return classifyUploadError(err)
	}
	if len(upload.File[filePartName]) != 1 {
		return validation.NewFieldError(filePartName, validation.CodeSingleFileRequired, nil)
	}
	if _, err := temporaryFile.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("rewind the upload's temporary file: %w", err)
	}
	options := r.URL.Query()
	maps.Copy(options, upload.Value)
	return handleUpload(temporaryFile, upload.File[filePartName][0], options)
}

// classifyUploadError adds a code to err, unless it is a failure of the server's temporary file.
func classifyUploadError(err error) error {
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return catalogio.ErrTooLarge
	}
	if _, isFileError := errors.AsType[*fs.PathError](err); isFileError {
		return fmt.Errorf("write the upload's temporary file: %w", err)
	}
	return form.WrapReadError(err)
}

// readUploadForm copies the part named "file" to destination, and discards other files. It replaces
// multipart.Reader.ReadForm, whose temporary files remain if the process is killed.
func readUploadForm(parts *multipart.Reader, destination io.Writer) (*multipart.Form, error) {
	upload := &multipart.Form{Value: map[string][]string{}, File: map[string][]*multipart.FileHeader{}}
	remainingTextBytes := form.MaxTextBytes
	for range maxPartCount {
		part, err := parts.NextPart()
		if err == io.EOF { // A wrapped io.EOF means that the form is truncated.
			return upload, nil
		}
		if err != nil {
			return nil, err
		}
		name := part.FormName()
		switch {
		case name == "":
		case part.FileName() == "":
			text, err := io.ReadAll(io.LimitReader(part, int64(remainingTextBytes)+1))
			if err != nil {
				return nil, err
			}
			remainingTextBytes -= len(name) + len(text)
			upload.Value[name] = append(upload.Value[name], string(text))
		case name == filePartName:
			size, err := io.Copy(destination, part)
			if err != nil {
				return nil, err
			}
			upload.File[name] = append(upload.File[name], &multipart.FileHeader{Filename: part.FileName(), Size: size})
		}
		if remainingTextBytes < 0 {
			break
		}
	}
	return nil, multipart.ErrMessageTooLarge
}

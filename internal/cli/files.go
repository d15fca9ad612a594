package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"aftersave/internal/catalogio"
)

// uploadFile posts filename, or standard input if it is "-", to route, and decodes the JSON response into out.
func (c Client) uploadFile(ctx context.Context, streams Streams, route, filename string, out any) error {
	content := streams.In
	size := int64(-1)
	if filename != "-" {
		file, err := os.Open(filename)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return fmt.Errorf("%s is a directory; name a file", filename)
		case info.Size() > catalogio.MaxFileBytes:
			return catalogio.ErrTooLarge
		case info.Size() > 0:
			size = info.Size()
		}
		content = file
	}
	// frame holds only the multipart header and trailer. The file content is streamed between them.
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	if _, err := form.CreateFormFile("file", filepath.Base(filename)); err != nil {
		return err
	}
	headerBytes := frame.Len()
	if err := form.Close(); err != nil {
		return err
	}
	progress := newProgressBar(streams, "Uploading", size)
	defer progress.Close()
	body := io.MultiReader(
		bytes.NewReader(frame.Bytes()[:headerBytes]),
		io.TeeReader(content, progress),
		bytes.NewReader(frame.Bytes()[headerBytes:]),
	)
	response, err := c.SendRequest(ctx, http.MethodPost, route, form.FormDataContentType(), body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(out)
}

// downloadFile replaces filename only after the whole response is received. If filename is empty or "-", it writes to
// standard output. An empty format defaults to the extension of filename, and then to csv.
func (c Client) downloadFile(
	ctx context.Context, streams Streams, route string, query url.Values, filename, format string,
) error {
	format = cmp.Or(format, strings.ToLower(strings.TrimPrefix(filepath.Ext(filename), ".")), "csv")
	toStdout := filename == "" || filename == "-"
	if format == "xlsx" && toStdout && IsTerminal(streams.Out) {
		return errors.New("a workbook cannot be shown in a terminal; name a file")
	}
	query.Set("format", format)
	response, err := c.SendRequest(ctx, http.MethodGet, route+"?"+query.Encode(), "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	receive := func(destination io.Writer) error {
		if !IsTerminal(destination) {
			progress := newProgressBar(streams, "Exporting", -1)
			defer progress.Close()
			destination = io.MultiWriter(destination, progress)
		}
		if _, err := io.Copy(destination, response.Body); err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		return nil
	}
	if toStdout {
		return receive(streams.Out)
	}
	return replaceFile(filename, receive)
}

func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; to write to a pipe, leave the name out", path)
	}
	temporaryFile, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temporaryFile.Name())
	if err := errors.Join(write(temporaryFile), temporaryFile.Sync(), temporaryFile.Close()); err != nil {
		return err
	}
	return os.Rename(temporaryFile.Name(), path)
}

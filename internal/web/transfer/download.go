package transfer

import (
	"io"
	"net/http"
)

// SendFile streams the output of writeFile as a download. If writeFile fails before its first write, SendFile
// returns the error. After that it aborts the connection, so that the client does not keep a truncated file.
func SendFile(w http.ResponseWriter, filename, contentType string, writeFile func(io.Writer) error) error {
	download := &downloadWriter{response: w, filename: filename, contentType: contentType}
	err := writeFile(download)
	if err != nil && download.hasStarted {
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		return err
	}
	// An empty file needs its headers too.
	_, _ = download.Write(nil)
	return nil
}

// downloadWriter delays the headers of a download until the first write, so that an earlier error can still be
// sent as an error response.
type downloadWriter struct {
	response    http.ResponseWriter
	filename    string
	contentType string
	hasStarted  bool
}

func (d *downloadWriter) Write(data []byte) (int, error) {
	if !d.hasStarted {
		d.hasStarted = true
		header := d.response.Header()
		header.Set("Content-Type", d.contentType)
		header.Set("Content-Disposition", `attachment; filename="`+d.filename+`"`)
		header.Set("Cache-Control", "no-store")
	}
	return d.response.Write(data)
}

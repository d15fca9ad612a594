package transfer

import (
	"mime/multipart"
	"net/http"
	"net/url"

	"aftersave/internal/catalogio"
)

// StartImport starts a product import from the file and the options that r uploads.
// The parameter keepFile sets catalogio.Request.KeepFile.
func StartImport(
	w http.ResponseWriter, r *http.Request, importer *catalogio.Importer, keepFile bool,
) (catalogio.Report, error) {
	var report catalogio.Report
	err := ReceiveUpload(w, r, func(file multipart.File, header *multipart.FileHeader, options url.Values) error {
		request, err := catalogio.ParseForm(options)
		if err != nil {
			return err
		}
		request.Filename = header.Filename
		request.KeepFile = keepFile
		report, err = importer.StartImport(r.Context(), file, header.Size, request)
		return err
	})
	return report, err
}

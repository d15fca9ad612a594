package admin

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
)

//go:embed static templates locales
var embeddedFiles embed.FS

// assetHandler serves static/. Each URL contains version, a hash of all those files, so browsers can cache the
// responses indefinitely.
type assetHandler struct{ version string }

func newAssetHandler() assetHandler {
	hash := sha256.New()
	// Listing and reading embedded files cannot fail.
	filenames, _ := fs.Glob(embeddedFiles, "static/*")
	for _, filename := range filenames {
		content, _ := embeddedFiles.ReadFile(filename)
		hash.Write(content)
	}
	return assetHandler{version: hex.EncodeToString(hash.Sum(nil)[:6])}
}

func (a assetHandler) buildPath(filename string) string {
	return "/admin/static/" + a.version + "/" + filename
}

func (a assetHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// During a rolling upgrade, a page from another process may request another version, which must not be cached.
	if r.PathValue("version") == a.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, embeddedFiles, "static/"+r.PathValue("file"))
}

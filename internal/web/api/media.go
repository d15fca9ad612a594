package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/images"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/validation"
	"aftersave/product"
)

var errInvalidImageSignature = validation.New(validation.CodeImageSignatureInvalid, nil)

// RetriedImages is the number of failed or retrying images that were enqueued again.
type RetriedImages struct {
	Images int `json:"images"`
}

type retryImageInput struct {
	ProductID int64  `path:"id"`
	ImageID   string `path:"image"`
}

type mediaRoutes struct {
	store     *storage.Store
	processor *images.Processor
}

// RegisterMediaRoutes registers the routes that serve thumbnails, placeholders and originals, and that retry images.
func (s *Server) RegisterMediaRoutes(store *storage.Store, processor *images.Processor) {
	routes := mediaRoutes{store: store, processor: processor}
	s.registerImageFileRoute(huma.Operation{
		OperationID: "get-thumbnail", Summary: "Read a thumbnail", Path: "/media/{image}/{rendition}/{file}",
		Description: "Take the URL from the product. Its content never changes; " +
			"once it has been replaced and removed, the URL redirects.",
	}, "image/jpeg", routes.serveThumbnail)
	s.registerImageFileRoute(huma.Operation{
		OperationID: "get-placeholder", Summary: "Read the placeholder for an image that is not ready",
		Path: "/media/{placeholder}",
	}, "image/jpeg", routes.servePlaceholder)
	s.registerImageFileRoute(huma.Operation{
		OperationID: "get-original", Summary: "Read an image as it was uploaded", Path: "/media/{image}/original",
		Description: "Requires the token, or the signature from an export.",
		Parameters:  []*huma.Param{{Name: "signature", In: "query", Schema: getSchema[string](s)}},
	}, "image/*", routes.serveOriginal)

	registerTypedRoute(s, huma.Operation{
		OperationID: "retry-image", Summary: "Retry a failed image", Tags: []string{"Images"},
		Description: "An image with a source URL is downloaded again. An image without an error is not changed.",
		Method:      http.MethodPost, Path: "/products/{id}/images/{image}/retry", DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, input *retryImageInput) (*struct{}, error) {
		return nil, processor.RetryImage(ctx, input.ProductID, input.ImageID)
	})
	registerTypedRoute(s, huma.Operation{
		OperationID: "retry-images", Summary: "Retry every failed image", Tags: []string{"Images"},
		Description: "It includes downloads that await a retry, runs at low priority and sends no mail.",
		Method:      http.MethodPost, Path: "/images/retry", DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, _ *struct{}) (*bodyOutput[RetriedImages], error) {
		imageCount, err := processor.RetryAllImages(ctx)
		return &bodyOutput[RetriedImages]{Body: RetriedImages{Images: imageCount}}, err
	})
}

// registerImageFileRoute registers operation as a public GET route that responds with contentType.
// It declares a string parameter for each wildcard in operation.Path.
func (s *Server) registerImageFileRoute(
	operation huma.Operation, contentType string, handler func(http.ResponseWriter, *http.Request) error,
) {
	operation.Method = http.MethodGet
	operation.Tags = []string{"Images"}
	operation.Security = allowAnonymous()
	operation.Responses = map[string]*huma.Response{
		"200": {Description: "The image", Content: map[string]*huma.MediaType{contentType: {}}},
	}
	for segment := range strings.SplitSeq(operation.Path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			parameter := &huma.Param{Name: name, In: "path", Required: true, Schema: getSchema[string](s)}
			operation.Parameters = append(operation.Parameters, parameter)
		}
	}
	s.registerRawRoute(operation, handler)
}

func (m mediaRoutes) serveThumbnail(w http.ResponseWriter, r *http.Request) error {
	imageID := r.PathValue("image")
	rendition := r.PathValue("rendition")
	sizeNames := thumbnail.GetSizeNames()
	sizeIndex := slices.IndexFunc(sizeNames[:], func(sizeName string) bool {
		return storage.BuildThumbnailPath(imageID, rendition, sizeName) == r.URL.Path
	})
	if sizeIndex < 0 {
		return storage.ErrNotFound
	}
	jpeg, err := m.store.ReadThumbnail(r.Context(), imageID, rendition, sizeIndex)
	if errors.Is(err, storage.ErrNotFound) {
		return m.redirectToCurrentRendition(w, r, sizeNames[sizeIndex])
	}
	if err != nil {
		return err
	}
	w.Header().Set("ETag", `"`+rendition+`"`)
	servePublicJPEG(w, r, jpeg, "public, max-age=31536000, immutable")
	return nil
}

// redirectToCurrentRendition handles a request for a rendition that was removed after a rebuild.
// Sent mail and the databases of clients still contain such URLs.
func (m mediaRoutes) redirectToCurrentRendition(w http.ResponseWriter, r *http.Request, sizeName string) error {
	imageID := r.PathValue("image")
	image, err := m.processor.FindImage(r.Context(), imageID)
	if err != nil {
		return err
	}
	if image.State != product.ImageReady || image.Rendition == r.PathValue("rendition") {
		return storage.ErrNotFound
	}
	currentPath := storage.BuildThumbnailPath(imageID, image.Rendition, sizeName)
	w.Header().Set("Cache-Control", "no-store")
	// The location is relative, so that it is also correct behind a proxy that adds a path prefix.
	w.Header().Set("Location", "../.."+strings.TrimPrefix(currentPath, "/media"))
	w.WriteHeader(http.StatusFound)
	return nil
}

func (m mediaRoutes) servePlaceholder(w http.ResponseWriter, r *http.Request) error {
	sizeNames := thumbnail.GetSizeNames()
	sizeIndex := slices.IndexFunc(sizeNames[:], func(sizeName string) bool {
		return storage.BuildPlaceholderPath(sizeName) == r.URL.Path
	})
	if sizeIndex < 0 {
		return storage.ErrNotFound
	}
	placeholders, err := m.processor.GetPlaceholders()
	if err != nil {
		return err
	}
	servePublicJPEG(w, r, placeholders[sizeIndex], "no-store")
	return nil
}

// servePublicJPEG sends the same response to every client, so that a CDN caches only one copy.
func servePublicJPEG(w http.ResponseWriter, r *http.Request, jpeg []byte, cacheControl string) {
	w.Header().Del("Vary")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", cacheControl)
	w.Header().Set("Content-Type", "image/jpeg")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(jpeg))
}

// serveOriginal requires the token or a signature, because EXIF metadata can contain GPS coordinates.
func (m mediaRoutes) serveOriginal(w http.ResponseWriter, r *http.Request) error {
	imageID := r.PathValue("image")
	signature := r.URL.Query().Get("signature")
	isAllowed := isAuthorized(r.Context()) || m.store.VerifySignature(imageID, signature)
	if !isAllowed && signature == "" {
		return errTokenRequired
	}
	if !isAllowed {
		return errInvalidImageSignature
	}
	image, err := m.processor.FindImage(r.Context(), imageID)
	if err != nil {
		return err
	}
	original, err := m.store.OpenOriginal(r.Context(), imageID)
	if err != nil {
		return err
	}
	defer original.Close()
	w.Header().Set("Cache-Control", "private, no-store")
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("Content-Type", cmp.Or(image.MIME, "application/octet-stream"))
	http.ServeContent(w, r, "", time.Time{}, original)
	return nil
}

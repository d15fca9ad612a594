package admin

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"

	"aftersave/internal/images/storage"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// maxCategorySuggestions limits the size of the form for a catalogue with thousands of categories.
const maxCategorySuggestions = 1000

// productForm is the data of product.html.
type productForm struct {
	// Product is nil in the form of a new product.
	Product  *view.Product
	Values   fieldValues
	IsSilent bool
	// SourceFields names the fields that belong to the source view.
	SourceFields []string

	// IdempotencyKey prevents a repeated submission from saving twice.
	IdempotencyKey string
	// Version and Fingerprints identify the stored state that the user is editing.
	Version      string
	Fingerprints string

	Conflicts  []fieldConflict
	Categories []product.Category

	// files.js checks these limits before it uploads an image.
	MaxImages     int
	MaxImageBytes int
	TooLargeError error

	MaxAltLength int
}

// fieldConflict is a field that a concurrent save has changed, and its current value.
type fieldConflict struct{ Field, Value string }

// GetPosition returns the position, from 1, of the image at index.
func (productForm) GetPosition(index int) int { return index + 1 }

// IsReplacement reports whether another image stays visible until the image with imageID is ready.
func (f productForm) IsReplacement(imageID string) bool {
	return slices.ContainsFunc(f.Product.Images, func(image view.Image) bool {
		return image.ReplacedBy != nil && *image.ReplacedBy == imageID
	})
}

// loadProductForm returns the form of the product whose id is in the path, or an empty form if the path has no id.
func (s *Site) loadProductForm(page *pageContext) (productForm, error) {
	data := productForm{
		Values:         fieldValues{"status": string(product.Published), "category": page.GetParameter("category")},
		IdempotencyKey: rand.Text(),
		MaxImages:      product.MaxImages,
		MaxAltLength:   product.MaxAltLength,
		MaxImageBytes:  storage.MaxBytes,
		TooLargeError:  storage.ErrTooLarge,
	}
	if page.request.PathValue("id") != "" {
		snapshots, err := s.services.Catalog.LoadSnapshots(page.ctx, []int64{page.parsePathID("id")})
		if err != nil {
			return productForm{}, err
		}
		if len(snapshots) == 0 {
			return productForm{}, product.ErrNotFound
		}
		data.Product = new(view.NewProductWithStatus(&snapshots[0]))
		data.SourceFields = s.services.Catalog.GetSourceFields(&snapshots[0].Product)
		data.Values = formatFieldValues(&snapshots[0].Product)
		data.Version = strconv.FormatInt(snapshots[0].Version, 10)
		data.Fingerprints = data.Values.computeFingerprints()
	}
	categories, err := s.services.Catalog.ListCategories(page.ctx)
	if err != nil {
		return productForm{}, err
	}
	data.Categories = categories[:min(len(categories), maxCategorySuggestions)]
	return data, nil
}

func (s *Site) showProduct(page *pageContext) error {
	data, err := s.loadProductForm(page)
	if err != nil {
		return err
	}
	if data.Product != nil {
		page.scheduleRefresh(s.chooseRefreshDelay(*data.Product))
	}
	return page.renderTemplate(http.StatusOK, "product", data)
}

func (s *Site) retryImage(page *pageContext) error {
	err := s.services.Images.RetryImage(page.ctx, page.parsePathID("id"), page.request.PathValue("image"))
	if err != nil {
		return err
	}
	return page.redirectBack(HomePath, "retried")
}

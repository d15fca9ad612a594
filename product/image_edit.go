package product

import (
	"encoding/json"
	"slices"
	"strings"

	"aftersave/internal/validation"
)

// ImageEdit names an image that a product has, to reorder it or to set its alt text.
type ImageEdit struct {
	ID  string
	Alt Field[string]
	// IsEcho marks an image in the form in which the API returns it. A client that sends back a product that it has
	// read does not mean to name its images, so such an edit is ignored if the image is gone or is being replaced.
	IsEcho bool
}

func parseImageEdits(value json.RawMessage) ([]ImageEdit, error) {
	var objects []map[string]json.RawMessage
	if json.Unmarshal(value, &objects) != nil {
		return nil, validation.New(validation.CodeImagesNotFiles, nil)
	}
	var edits []ImageEdit
	for _, object := range objects {
		var edit ImageEdit
		_, edit.IsEcho = object["thumbnails"]
		_, edit.Alt.Given = object["alt"]
		isValid := json.Unmarshal(object["id"], &edit.ID) == nil && edit.ID != ""
		if isValid && edit.Alt.Given {
			edit.Alt.Value, isValid = parseJSONScalar(object["alt"])
		}
		if !isValid {
			return nil, validation.New(validation.CodeInvalidImageEdit, nil)
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func (v *validator) normalizeImageEdits(edits []ImageEdit) []ImageEdit {
	// A product that a client has read also lists the images that await their replacements.
	if !v.validateCount(imagesField, len(edits), 2*MaxImages) {
		return nil
	}
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].Alt.Value = v.normalizeAlt(edits[i].Alt.Value)
	}
	return edits
}

func (v *validator) normalizeUploads(uploads []Upload) []Upload {
	uploads = slices.Clone(uploads)
	for i := range uploads {
		uploads[i].Alt.Value = v.normalizeAlt(uploads[i].Alt.Value)
		v.normalizeLineUpTo(imagesField, uploads[i].SourcePath, maxURLLength)
	}
	return uploads
}

func (v *validator) normalizeAltsByURL(altsByURL map[string]string) map[string]string {
	if len(altsByURL) == 0 {
		return nil
	}
	normalized := make(map[string]string, len(altsByURL))
	for url, alt := range altsByURL {
		normalized[strings.TrimSpace(url)] = v.normalizeAlt(alt)
	}
	return normalized
}

func (v *validator) normalizeAlt(alt string) string {
	return v.normalizeLineUpTo("images.alt", alt, MaxAltLength)
}

// applyImageEdits returns listed with the images that Input.Images names first, in that order and with their alt texts.
// The parameter previous holds the product's images before the change.
func (c *Change) applyImageEdits(previous, listed []Image) ([]Image, error) {
	var named []Image
	for _, edit := range c.Input.Images {
		if edit.IsEcho && c.replacesImages() {
			continue
		}
		if !edit.IsEcho && findImage(previous, edit.ID) < 0 {
			return nil, newFieldErrors(imagesField, validation.CodeUnknownImageID)
		}
		index := findImage(listed, edit.ID)
		if index < 0 {
			continue
		}
		image := listed[index]
		edit.Alt.copyIfGiven(&image.Alt)
		named = append(named, image)
		listed = slices.Delete(listed, index, index+1)
	}
	return append(named, listed...), nil
}

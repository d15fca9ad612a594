package product

import (
	"cmp"
	"slices"

	"aftersave/internal/validation"
)

// reviseImages returns the images of a product after the change. It does not modify previous.
func (c *Change) reviseImages(previous []Image, adapter Adapter) ([]Image, error) {
	for _, id := range c.RemoveImages {
		if findImage(previous, id) < 0 {
			return nil, ErrImageNotFound
		}
	}
	remaining := slices.DeleteFunc(slices.Clone(previous), func(image Image) bool {
		return slices.Contains(c.RemoveImages, image.ID)
	})
	var listed []Image
	if !c.replacesImages() {
		listed = c.listRemainingImages(remaining)
		listed = append(listed, c.listGivenImages(nil, adapter)...)
	} else {
		listed = c.listGivenImages(remaining, adapter)
	}
	// Removing a replacement can restore more images than it frees, and must not be rejected for that.
	if len(listed) > MaxImages && c.hasImages() {
		return nil, validation.Errors{ErrTooManyImages.WithField("images")}
	}
	listed, err := c.applyImageEdits(previous, listed)
	if err != nil {
		return nil, err
	}
	return c.retainReplacedImages(previous, listed), nil
}

func (c *Change) replacesImages() bool {
	return !c.AddImages && (len(c.Uploads) > 0 || c.Input.ImageURLs.Given)
}

func (c *Change) hasImages() bool { return len(c.Uploads)+len(c.Input.ImageURLs.Value) > 0 }

// listRemainingImages returns the listed images of remaining. It restores each replaced image whose
// replacement the change removes without adding another.
func (c *Change) listRemainingImages(remaining []Image) (listed []Image) {
	for _, image := range remaining {
		if slices.Contains(c.RemoveImages, image.ReplacedBy) && !c.hasImages() {
			image.ReplacedBy = ""
		}
		if image.ReplacedBy == "" {
			listed = append(listed, image)
		}
	}
	return listed
}

// listGivenImages returns an image for each upload and URL of the change: the matching one of
// reusable, or else a new one. It modifies reusable.
func (c *Change) listGivenImages(reusable imagePool, adapter Adapter) (listed []Image) {
	for _, upload := range c.Uploads {
		listed = append(listed, reusable.takeUpload(upload, adapter))
	}
	matcher := NewImageURLMatcher(adapter)
	for _, url := range c.Input.ImageURLs.Value {
		var image Image
		if file, isFile := c.Input.FilesByURL[url]; isFile {
			image = reusable.takeUpload(file, adapter)
		} else {
			image = Image{ID: adapter.GenerateImageID(), State: ImagePending, SourceURL: url}
			image = c.reviseDownload(image, &reusable, matcher)
		}
		if alt, isGiven := c.Input.AltsByURL[url]; isGiven {
			image.Alt = alt
		}
		listed = append(listed, image)
	}
	return listed
}

// reviseDownload returns the image of reusable that the SourceURL of added identifies, or else added.
func (c *Change) reviseDownload(added Image, reusable *imagePool, matcher *ImageURLMatcher) Image {
	image := reusable.takeImage(added, func(old Image) bool { return matcher.MatchesURL(old, added.SourceURL) })
	if c.RefetchImages && image.State == ImageReady && matcher.areEquivalent(image.SourceURL, added.SourceURL) {
		added.Alt = image.Alt
		return added
	}
	// An import retries a failed download, unless its host has sent Retry-After.
	if c.Bulk && c.Source != SourceView && image.SourceURL != "" && image.Error != "" && image.RetryAfter == 0 {
		image.State = ImagePending
		image.Error = ""
		image.MIME = ""
		image.RetryUntil = 0
	}
	return image
}

// imagePool holds the images of a product that a change has not listed yet.
type imagePool []Image

// takeImage removes and returns the first image that matches, or returns fallback.
func (pool *imagePool) takeImage(fallback Image, matches func(Image) bool) Image {
	index := slices.IndexFunc(*pool, matches)
	if index < 0 {
		return fallback
	}
	image := (*pool)[index]
	image.ReplacedBy = ""
	*pool = slices.Delete(*pool, index, index+1)
	return image
}

// takeUpload returns the image that has the file of upload, or else a new one.
func (pool *imagePool) takeUpload(upload Upload, adapter Adapter) Image {
	image := Image{
		ID: upload.ID, State: ImagePending, MIME: upload.MIME, Digest: upload.Digest, SourcePath: upload.SourcePath,
	}
	if image.ID == "" {
		image.ID = adapter.GenerateImageID()
	}
	// Uploading a failed file again retries it. A directory lists its files again with every save.
	image = pool.takeImage(image, func(old Image) bool {
		return old.Digest == upload.Digest && (old.State != ImageFailed || upload.SourcePath != "")
	})
	upload.Alt.copyIfGiven(&image.Alt)
	return image
}

// retainReplacedImages returns listed, with each ready image of previous that awaits a replacement
// inserted before that replacement.
func (c *Change) retainReplacedImages(previous, listed []Image) (images []Image) {
	replacementIDs := pairReplacements(previous, listed)
	for _, replacement := range listed {
		for _, image := range previous {
			if image.State != ImageReady || findImage(listed, image.ID) >= 0 {
				continue
			}
			if image.ReplacedBy != "" && slices.Contains(c.RemoveImages, image.ID) {
				continue
			}
			// If the replacement is itself replaced, ReplacedBy moves to the newer image.
			if replacementIDs[cmp.Or(image.ReplacedBy, image.ID)] == replacement.ID {
				image.ReplacedBy = replacement.ID
				images = append(images, image)
			}
		}
		images = append(images, replacement)
	}
	return images
}

// pairReplacements maps the ID of each listed image of previous to the ID of the image that takes
// its position: itself if it is still listed. Otherwise the nth dropped image pairs with the nth
// added one, and the surplus with the last. If none is added, a dropped image has no entry.
func pairReplacements(previous, listed []Image) map[string]string {
	var addedIDs []string
	for _, image := range listed {
		if findImage(previous, image.ID) < 0 {
			addedIDs = append(addedIDs, image.ID)
		}
	}
	replacementIDs := map[string]string{}
	for _, image := range previous {
		switch {
		case findImage(listed, image.ID) >= 0:
			replacementIDs[image.ID] = image.ID
		case image.ReplacedBy == "" && len(addedIDs) > 0:
			replacementIDs[image.ID] = addedIDs[0]
			if len(addedIDs) > 1 {
				addedIDs = addedIDs[1:]
			}
		}
	}
	return replacementIDs
}

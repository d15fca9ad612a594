package product

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

const testImageBaseURL = "https://shop.example/"

// parseImageSpec reads names separated by spaces. "a" is ready, "a!" has failed, and "a>b" is
// replaced by b. Each name is the image's ID and the path of its URL.
func parseImageSpec(spec string) (images []Image) {
	for field := range strings.FieldsSeq(spec) {
		name, replacedBy, _ := strings.Cut(field, ">")
		name, hasFailed := strings.CutSuffix(name, "!")
		image := Image{ID: name, State: ImageReady, SourceURL: testImageBaseURL + name, ReplacedBy: replacedBy}
		if hasFailed {
			image.State = ImageFailed
			image.Error = "404"
		}
		images = append(images, image)
	}
	return images
}

// formatImageSpec is the inverse of parseImageSpec, with "a?" for a pending image.
func formatImageSpec(images []Image) string {
	var fields []string
	for _, image := range images {
		field := image.SourceURL + map[ImageState]string{ImagePending: "?", ImageFailed: "!"}[image.State]
		if image.ReplacedBy != "" {
			field += ">" + images[findImage(images, image.ReplacedBy)].SourceURL
		}
		fields = append(fields, field)
	}
	return strings.ReplaceAll(strings.Join(fields, " "), testImageBaseURL, "")
}

func buildImageInput(names ...string) Input {
	urls := make([]string, len(names))
	for i, name := range names {
		urls[i] = testImageBaseURL + name
	}
	return Input{ImageURLs: NewField(urls)}
}

func TestReviseImages(t *testing.T) {
	for name, testCase := range map[string]struct {
		previous string
		change   Change
		expected string
	}{
		"replace one":             {"a b", Change{Input: buildImageInput("a", "x")}, "a b>x x?"},
		"replace each":            {"a b", Change{Input: buildImageInput("x", "y")}, "a>x x? b>y y?"},
		"replace two with one":    {"a b", Change{Input: buildImageInput("x")}, "a>x b>x x?"},
		"replace a failed image":  {"a! b", Change{Input: buildImageInput("x", "y")}, "x? b>y y?"},
		"replace the replacement": {"a>x x!", Change{Input: buildImageInput("y")}, "a>y y?"},
		"omit an image":           {"a b", Change{Input: buildImageInput("b")}, "b"},
		"remove all":              {"a>x x!", Change{Input: buildImageInput()}, ""},
		"revert":                  {"a>x x!", Change{Input: buildImageInput("a")}, "a"},
		"edit another field":      {"a>x x!", Change{}, "a>x x!"},
		"repeat":                  {"a>x x!", Change{Input: buildImageInput("./x#top")}, "a>x x!"},
		"repeat in an import":     {"a>x x!", Change{Input: buildImageInput("x"), Bulk: true}, "a>x x?"},
		"remove the replaced":     {"a>x x!", Change{RemoveImages: []string{"a"}}, "x!"},
		"remove the replacement":  {"a>x x!", Change{RemoveImages: []string{"x"}}, "a"},
		"remove and add": {
			"a b", Change{RemoveImages: []string{"a"}, AddImages: true, Input: buildImageInput("x")}, "b a>x x?",
		},
		"remove the replacement and add": {
			"a>x x!", Change{RemoveImages: []string{"x"}, AddImages: true, Input: buildImageInput("y")}, "a>y y?",
		},
		"upload": {"a", Change{Uploads: []Upload{{ID: "u", Digest: "1"}}}, "a> ?"},
	} {
		images, err := testCase.change.reviseImages(parseImageSpec(testCase.previous), testAdapter{})
		require.NoError(t, err, name)
		require.Equal(t, testCase.expected, formatImageSpec(images), name)
	}
}

func TestSaveThatAddsAnImageRetainsEveryReadyImage(t *testing.T) {
	testenv.CheckProperty(t, 200, func(t *rapid.T) {
		p := Product{Images: parseImageSpec("a b>c c! d")}
		for range 4 {
			names := rapid.SliceOfDistinct(rapid.StringMatching("[a-f]"), rapid.ID).Draw(t, "names")
			change := Change{Input: buildImageInput(names...)}
			previous := p.Images
			var err error
			p.Images, err = change.reviseImages(previous, testAdapter{})
			require.NoError(t, err)
			matcher := NewImageURLMatcher(testAdapter{})
			require.True(t, slices.EqualFunc(p.GetListedImages(), change.Input.ImageURLs.Value, matcher.MatchesURL))

			repeated, err := change.reviseImages(p.Images, testAdapter{})
			require.NoError(t, err)
			require.Equal(t, p.Images, repeated)

			isNew := func(image Image) bool { return findImage(previous, image.ID) < 0 }
			addsImage := slices.ContainsFunc(p.Images, isNew)
			for _, image := range previous {
				if addsImage && image.State == ImageReady {
					require.NotEqual(t, -1, findImage(p.Images, image.ID))
				}
			}
		}
	})
}

func TestImageURLsAreDeduplicatedByIdentity(t *testing.T) {
	urls := []string{"https://shop.example/sale 50%.jpg", `HTTPS://SHOP.example:443\sale%2050%.jpg#zoom`}
	normalized, err := NormalizeInput(Input{ImageURLs: NewField(urls)}, newTestAdapter(t))
	require.NoError(t, err)
	require.Equal(t, urls[:1], normalized.ImageURLs.Value)
}

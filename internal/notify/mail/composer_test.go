package mail

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
)

func newSampleItem() Item {
	return Item{
		Event: "price_dropped", Name: "Hoodie", Price: "29.90", OldPrice: "39.90",
		URL: "https://shop.example/p/1", ThumbnailURL: "https://cdn.example/1.jpg",
	}
}

func composeDigest(t require.TestingT, options Options, digest Digest) Content {
	composer, err := NewComposer(options)
	require.NoError(t, err)
	content, err := composer.ComposeMessage(digest)
	require.NoError(t, err)
	return content
}

func TestComposeRendersASingleItem(t *testing.T) {
	digest := Digest{Items: []Item{newSampleItem()}, UnsubscribeURL: "https://shop.example/u"}
	actual := composeDigest(t, newDefaultOptions(), digest)
	require.Equal(t, "Price drop: Hoodie", actual.Subject)
	require.Equal(t, `Price drop: Hoodie
29.90 (was 39.90)
https://shop.example/p/1

You are getting this mail because you asked for product news.
Unsubscribe: https://shop.example/u
`, actual.Text)
	for _, expected := range []string{
		`src="https://cdn.example/1.jpg"`, `href="https://shop.example/p/1"`, `href="https://shop.example/u"`, "29.90",
	} {
		require.Contains(t, actual.HTML, expected)
	}
}

func TestComposeAddsSubjectPrefixAndFooterToKoreanDigest(t *testing.T) {
	options := newDefaultOptions()
	options.SubjectPrefix = "(광고)"
	options.Footer = "가게 <주>\n서울"
	digest := Digest{Language: "ko", Items: []Item{newSampleItem(), newSampleItem()}, More: 498}
	actual := composeDigest(t, options, digest)
	require.Equal(t, "(광고) Hoodie 외 499개 상품 소식", actual.Subject)
	require.Contains(t, actual.Text, "498개")
	require.True(t, strings.HasSuffix(actual.Text, "가게 <주>\n서울\n"))
	require.Contains(t, actual.HTML, "가게 &lt;주&gt;<br>서울")
}

func writeTemplates(t *testing.T, files map[string]string) Options {
	options := newDefaultOptions()
	options.Templates = t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(options.Templates, name), []byte(text), 0o600))
	}
	return options
}

func TestTemplateDirectoryOverridesPhrasesAndLayoutsAndAddsLanguages(t *testing.T) {
	options := writeTemplates(t, map[string]string{
		"ko.tmpl":  `{{define "view"}}구경하기{{end}}`,
		"de.tmpl":  `{{define "subject"}}Neu: {{.First.Name}}{{end}}`,
		"mail.txt": "\ufeff{{.First.Price}}",
	})
	korean := composeDigest(t, options, Digest{Language: "ko", Items: []Item{newSampleItem()}})
	require.Contains(t, korean.HTML, "구경하기")
	require.Equal(t, "가격 인하: Hoodie", korean.Subject)
	require.Equal(t, "29.90", korean.Text)
	german := composeDigest(t, options, Digest{Language: "de", Items: []Item{newSampleItem()}})
	require.Equal(t, "Neu: Hoodie", german.Subject)
}

func TestNewComposerRejectsInvalidOptions(t *testing.T) {
	buildOptions := func(change func(*Options)) Options {
		options := newDefaultOptions()
		change(&options)
		return options
	}
	for expected, options := range map[string]Options{
		"Colour":          writeTemplates(t, map[string]string{"mail.html": "{{.First.Colour}}"}),
		"en.tmpl":         writeTemplates(t, map[string]string{"en.tmpl": "{{define"}),
		"found none":      writeTemplates(t, map[string]string{"mail.htm": ""}),
		"--mail-language": buildOptions(func(o *Options) { o.Language = "fr" }),
		"--mail-price":    buildOptions(func(o *Options) { o.PriceFormat = "$" }),
		"--product-url":   buildOptions(func(o *Options) { o.ProductURL = "https://shop.example/{id}/{slug}" }),
	} {
		_, err := NewComposer(options)
		require.ErrorContains(t, err, expected)
	}
}

func TestComposerFormatsPricesAndProductURLs(t *testing.T) {
	options := newDefaultOptions()
	options.PriceFormat = "{price}원"
	options.ProductURL = "https://shop.example/{sku}?id={id}"
	composer, err := NewComposer(options)
	require.NoError(t, err)
	for amount, expected := range map[string]string{
		"0": "0원", "999.50": "999.50원", "12900": "12,900원", "1234567.1234": "1,234,567.1234원",
	} {
		require.Equal(t, expected, composer.FormatPrice(amount))
	}
	require.Equal(t, "https://shop.example/A%2FB%20%26%7Bid%7D?id=7", composer.BuildProductURL(7, "", "A/B &{id}"))
	require.Empty(t, composer.BuildProductURL(7, "x", ""))
}

func TestProductNameIsEscapedInHeadersAndHTML(t *testing.T) {
	composer, err := NewComposer(newDefaultOptions())
	require.NoError(t, err)
	sender := newSender(t, "smtp://localhost")
	fragments := rapid.SampledFrom([]string{
		"\r\n", "Bcc: x@example.com", "<script>", "=?utf-8?q?hidden?=", "후드 티", " ", "{{.}}", strings.Repeat("x", 80),
	})
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		item := newSampleItem()
		item.Name = strings.Join(rapid.SliceOfN(fragments, 1, 6).Draw(t, "name"), "")
		content, err := composer.ComposeMessage(Digest{Items: []Item{item}})
		require.NoError(t, err)
		var raw bytes.Buffer
		_, err = sender.encodeMessage(Message{Content: content, ID: "a", To: "a@example.com"}).WriteTo(&raw)
		require.NoError(t, err)

		actual := mailtest.Mail{Raw: raw.Bytes()}.DecodeMessage(t)
		require.Empty(t, actual.Header.Get("Bcc"))
		require.NotContains(t, actual.HTML, "<script>")
		subject := strings.ReplaceAll(actual.Subject, "\u2060", "")
		require.Equal(t, strings.Fields("Price drop: "+item.Name), strings.Fields(subject))
	})
}

package mail

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Item is one product event in a message. Text fields are empty if they have no value.
// Custom templates use the field names of Item, Digest, Page and mailData, so those must not change.
type Item struct {
	// Event is published, restocked or price_dropped.
	Event             string
	Name              string
	Price, OldPrice   string
	URL, ThumbnailURL string
}

// Digest is the input of one message.
type Digest struct {
	Items []Item
	// More is the number of products with events that Items omits.
	More           int
	Language       string
	UnsubscribeURL string
}

// Content is a rendered message.
type Content struct{ Subject, Text, HTML string }

// Page is the template data of the unsubscribe page.
type Page struct {
	Language string
	// State is confirm, done or invalid.
	State string
}

// Composer renders messages and the unsubscribe page in the recipient's language.
type Composer struct {
	options   Options
	languages map[string]templateSet
}

// NewComposer loads the templates and renders each with sample data, so that a template error fails at
// startup and not at delivery.
func NewComposer(options Options) (*Composer, error) {
	if err := validateFormats(options); err != nil {
		return nil, err
	}
	languages, err := loadLanguages(options.Templates)
	if err != nil {
		return nil, fmt.Errorf("--mail-templates: %w", err)
	}
	c := &Composer{options: options, languages: languages}
	if !slices.Contains(c.ListLanguages(), options.Language) {
		return nil, fmt.Errorf("--mail-language: choose one of %s", strings.Join(c.ListLanguages(), ", "))
	}
	for code := range languages {
		if err := c.renderSamples(code); err != nil {
			return nil, fmt.Errorf("--mail-templates: %w", err)
		}
	}
	return c, nil
}

func (c *Composer) renderSamples(code string) error {
	var items []Item
	for _, event := range []string{"published", "restocked", "price_dropped"} {
		item := Item{Event: event, Name: "name", Price: "1", OldPrice: "2", URL: "/", ThumbnailURL: "/"}
		if _, err := c.ComposeMessage(Digest{Language: code, Items: []Item{item}}); err != nil {
			return err
		}
		items = append(items, item)
	}
	if _, err := c.ComposeMessage(Digest{Language: code, Items: items, More: 1}); err != nil {
		return err
	}
	return c.WritePage(io.Discard, Page{Language: code, State: "confirm"})
}

// ListLanguages returns the sorted language codes that have templates.
func (c *Composer) ListLanguages() []string { return slices.Sorted(maps.Keys(c.languages)) }

// ResolveLanguage returns code if it has templates, and otherwise --mail-language.
func (c *Composer) ResolveLanguage(code string) string {
	if _, known := c.languages[code]; known {
		return code
	}
	return c.options.Language
}

// mailData is the template data of a message.
type mailData struct {
	Digest
	// First is Items[0].
	First Item
	// Others is the number of products after First, including Digest.More.
	Others int
	Footer []string
}

// ComposeMessage renders digest, which must have at least one item.
func (c *Composer) ComposeMessage(digest Digest) (Content, error) {
	digest.Language = c.ResolveLanguage(digest.Language)
	data := mailData{Digest: digest, First: digest.Items[0], Others: len(digest.Items) - 1 + digest.More}
	if c.options.Footer != "" {
		data.Footer = strings.Split(c.options.Footer, "\n")
	}
	var subject, text, html strings.Builder
	templates := c.languages[digest.Language]
	err := errors.Join(
		templates.text.ExecuteTemplate(&subject, "subject", data),
		templates.text.ExecuteTemplate(&text, "mail.txt", data),
		templates.html.ExecuteTemplate(&html, "mail.html", data),
	)
	subjectLine := strings.Join(strings.Fields(c.options.SubjectPrefix+" "+subject.String()), " ")
	// A mail client would decode an RFC 2047 encoded word in a product name. An invisible U+2060 prevents that.
	subjectLine = strings.ReplaceAll(subjectLine, "=?", "=\u2060?")
	return Content{Subject: subjectLine, Text: text.String(), HTML: html.String()}, err
}

// WritePage renders the unsubscribe page to w as HTML.
func (c *Composer) WritePage(w io.Writer, page Page) error {
	page.Language = c.ResolveLanguage(page.Language)
	return c.languages[page.Language].html.ExecuteTemplate(w, "unsubscribe.html", page)
}

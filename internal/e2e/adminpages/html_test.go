package adminpages_test

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"aftersave/internal/e2e/apptest"
)

// htmlPage is a response and its parsed body.
type htmlPage struct {
	apptest.Response
	root *html.Node
}

func parsePage(t testing.TB, response apptest.Response) htmlPage {
	root, err := html.Parse(bytes.NewReader(response.Body))
	require.NoError(t, err)
	return htmlPage{Response: response, root: root}
}

func getAttribute(node *html.Node, name string) (value string, isPresent bool) {
	for _, attribute := range node.Attr {
		if attribute.Key == name {
			return attribute.Val, true
		}
	}
	return "", false
}

func getTextContent(node *html.Node) string {
	var text strings.Builder
	for descendant := range node.Descendants() {
		if descendant.Type == html.TextNode {
			text.WriteString(descendant.Data)
		}
	}
	return text.String()
}

// getText returns the text of the element with elementID, with whitespace collapsed, or "" if there is none.
func (p htmlPage) getText(elementID string) string {
	for node := range p.root.Descendants() {
		id, _ := getAttribute(node, "id")
		if id == elementID {
			return strings.Join(strings.Fields(getTextContent(node)), " ")
		}
	}
	return ""
}

// findURL returns the first value of the attribute attributeName for which isMatch returns true.
// It fails the test if there is none.
func (p htmlPage) findURL(t testing.TB, attributeName string, isMatch func(string) bool) string {
	t.Helper()
	var values []string
	for node := range p.root.Descendants() {
		if value, isPresent := getAttribute(node, attributeName); isPresent {
			values = append(values, value)
		}
	}
	index := slices.IndexFunc(values, isMatch)
	require.GreaterOrEqual(t, index, 0, "no matching %s among %v", attributeName, values)
	return values[index]
}

// findButtonAction returns the first formaction attribute that ends with suffix.
func (p htmlPage) findButtonAction(t testing.TB, suffix string) string {
	t.Helper()
	return p.findURL(t, "formaction", func(action string) bool { return strings.HasSuffix(action, suffix) })
}

// fillForm returns the values that a browser submits for the page's input and textarea elements, overridden by
// namesAndValues, in which names and values alternate.
func (p htmlPage) fillForm(namesAndValues ...string) url.Values {
	fields := url.Values{}
	for node := range p.root.Descendants() {
		name, _ := getAttribute(node, "name")
		value, _ := getAttribute(node, "value")
		inputType, _ := getAttribute(node, "type")
		_, isChecked := getAttribute(node, "checked")
		isCheckable := inputType == "radio" || inputType == "checkbox"
		switch {
		case node.Type != html.ElementNode:
		case node.Data == "textarea":
			fields.Add(name, strings.ReplaceAll(getTextContent(node), "\n", "\r\n"))
		case node.Data == "input" && (isChecked || !isCheckable):
			fields.Add(name, value)
		}
	}
	for pair := range slices.Chunk(namesAndValues, 2) {
		fields.Set(pair[0], pair[1])
	}
	return fields
}

// getSelectedValue returns the value that a browser submits for the select element with that name.
func (p htmlPage) getSelectedValue(name string) (value string) {
	isFirst := true
	for node := range p.root.Descendants() {
		if node.Data != "option" {
			continue
		}
		selectName, _ := getAttribute(node.Parent, "name")
		_, isSelected := getAttribute(node, "selected")
		if selectName == name && (isFirst || isSelected) {
			value, _ = getAttribute(node, "value")
			isFirst = false
		}
	}
	return value
}

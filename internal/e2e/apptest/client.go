package apptest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/jobs"
)

// Client calls a server over HTTP.
type Client struct {
	URL   string
	Token string // It is empty for an anonymous client.

	t    testing.TB
	http *http.Client
}

// JSON is a request's body.
type JSON map[string]any

// RawBody is a body sent as it is.
type RawBody struct {
	ContentType string
	Body        []byte
}

// Part is one part of a multipart form; with a Filename, it is a file.
type Part struct {
	Name, Filename string
	Content        []byte
}

// Response is an HTTP response with its complete body.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// NewClient returns a client that carries Token and follows no redirect.
func NewClient(t testing.TB, baseURL string) *Client {
	client := &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 128},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.Cleanup(client.CloseIdleConnections)
	return &Client{URL: baseURL, Token: Token, t: t, http: client}
}

// WithoutToken returns a client without the token.
func (c *Client) WithoutToken() *Client { return &Client{URL: c.URL, t: c.t, http: c.http} }

// EncodeMultipart encodes a form.
func EncodeMultipart(parts ...Part) RawBody {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		if part.Filename == "" {
			_ = form.WriteField(part.Name, string(part.Content))
		} else if file, err := form.CreateFormFile(part.Name, part.Filename); err == nil {
			_, _ = file.Write(part.Content)
		}
	}
	_ = form.Close() // Writing to a buffer cannot fail.
	return RawBody{form.FormDataContentType(), body.Bytes()}
}

// BuildProductForm returns the multipart form of a product that has a name and images.
func BuildProductForm(name string, photos ...[]byte) RawBody {
	parts := []Part{{Name: "name", Content: []byte(name)}}
	for _, photo := range photos {
		parts = append(parts, Part{"images", "photo.jpg", photo})
	}
	return EncodeMultipart(parts...)
}

// SendRequest sends nil, Raw, url.Values or anything else as JSON. headers alternate names and values.
// It may be called from any goroutine.
func (c *Client) SendRequest(method, path string, body any, headers ...string) (Response, error) {
	var raw RawBody
	switch body := body.(type) {
	case nil:
	case RawBody:
		raw = body
	case url.Values:
		raw = RawBody{"application/x-www-form-urlencoded", []byte(body.Encode())}
	default:
		text, err := json.Marshal(body)
		if err != nil {
			return Response{}, err
		}
		raw = RawBody{"application/json", text}
	}
	if strings.HasPrefix(path, "/") {
		path = c.URL + path
	}
	request, err := http.NewRequest(method, path, bytes.NewReader(raw.Body))
	if err != nil {
		return Response{}, err
	}
	if raw.ContentType != "" {
		request.Header.Set("Content-Type", raw.ContentType)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, text}, err
}

// ExpectStatus is SendRequest for a request that must get the given status.
func (c *Client) ExpectStatus(status int, method, path string, body any, headers ...string) Response {
	c.t.Helper()
	httpResponse, err := c.SendRequest(method, path, body, headers...)
	require.NoError(c.t, err)
	require.Equal(c.t, status, httpResponse.Status, "%s %s: %.500s", method, path, httpResponse.Body)
	return httpResponse
}

// DecodeJSON decodes the body of a response.
func DecodeJSON[T any](t testing.TB, httpResponse Response) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(httpResponse.Body, &value), "%.500s", httpResponse.Body)
	return value
}

// GetJSON decodes the response of a GET, which must have status 200.
func GetJSON[T any](c *Client, path string) T {
	c.t.Helper()
	return DecodeJSON[T](c.t, c.ExpectStatus(http.StatusOK, http.MethodGet, path, nil))
}

// BuildProductPath returns the URL path of a product.
func BuildProductPath(id int64) string { return fmt.Sprintf("/products/%d", id) }

// CreateProduct saves a product.
func (c *Client) CreateProduct(body any, headers ...string) view.Product {
	c.t.Helper()
	return DecodeJSON[view.Product](
		c.t,
		c.ExpectStatus(http.StatusCreated, http.MethodPost, "/products", body, headers...),
	)
}

// PatchProduct edits a product.
func (c *Client) PatchProduct(id int64, body any, headers ...string) view.Product {
	c.t.Helper()
	return DecodeJSON[view.Product](
		c.t,
		c.ExpectStatus(http.StatusOK, http.MethodPatch, BuildProductPath(id), body, headers...),
	)
}

// WaitUntilProcessed waits until the product's job has ended.
func (c *Client) WaitUntilProcessed(id int64) (productView view.Product) {
	c.t.Helper()
	testenv.WaitUntil(c.t, "the product's processing", func() bool {
		productView = GetJSON[view.Product](c, BuildProductPath(id))
		return productView.Processing.HasEnded()
	})
	return productView
}

// WaitUntilIdle waits until no job is pending.
func (c *Client) WaitUntilIdle() {
	c.t.Helper()
	testenv.WaitUntil(c.t, "an empty queue", func() bool { return GetJSON[jobs.Stats](c, "/queues").Pending == 0 })
}

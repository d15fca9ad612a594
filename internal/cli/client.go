// Package cli implements the client commands. They modify data only through the HTTP API of a running server, so
// there is one write path.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// TokenFile is the name of the file under --data in which a server without --token stores its generated token.
const TokenFile = "token"

// Streams holds a command's standard streams. Results are written to Out, and progress and hints to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Client is embedded in each command that calls the server.
type Client struct {
	Server string `default:"http://127.0.0.1:8080" placeholder:"URL" help:"The running server."`
	Token  string `help:"The server's token. By default, the one in the file token under --data."`
	Data   string `default:"./data" placeholder:"DIR" help:"The server's data directory, for its token."`
}

// CallJSON sends in as the JSON request body and decodes the JSON response into out. Either may be nil.
func (c Client) CallJSON(ctx context.Context, method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	response, err := c.SendRequest(ctx, method, path, "application/json", &body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if out == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(out)
}

// SendRequest returns the response, whose body the caller must close. For a status of 400 or above, it returns a
// *huma.ErrorModel as the error.
func (c Client) SendRequest(
	ctx context.Context,
	method, path, contentType string,
	body io.Reader,
) (*http.Response, error) {
	token, err := c.readToken()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.Server, "/")+path, body)
	if err != nil || request.URL.Host == "" {
		return nil, fmt.Errorf("--server: %q is not a URL like http://127.0.0.1:8080", c.Server)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	urlError, isURLError := errors.AsType[*url.Error](err)
	if isURLError && ctx.Err() == nil {
		return nil, fmt.Errorf(
			"no answer from %s (%w); start `aftersave serve`, or name the server with --server",
			c.Server,
			urlError.Err,
		)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer response.Body.Close()
	return nil, decodeProblem(response)
}

func decodeProblem(response *http.Response) error {
	problem := &huma.ErrorModel{Status: response.StatusCode, Detail: "the server answered " + response.Status}
	// If the body is not JSON, such as a proxy's error page, problem retains the HTTP status as its detail.
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(problem)
	if response.StatusCode == http.StatusUnauthorized {
		problem.Detail = "--token: the server refused this token"
	}
	for _, detail := range problem.Errors {
		if !strings.Contains(problem.Detail, detail.Message) {
			problem.Detail += "; " + detail.Location + ": " + detail.Message
		}
	}
	return problem
}

func (c Client) readToken() (string, error) {
	if c.Token != "" {
		return c.Token, nil
	}
	stored, err := os.ReadFile(filepath.Join(c.Data, TokenFile))
	if err != nil {
		return "", fmt.Errorf("--token: none was given, and %w; pass --token, or the server's --data", err)
	}
	return strings.TrimSpace(string(stored)), nil
}

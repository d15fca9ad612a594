package outbound

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

type receivedRequest struct {
	target string
	header textproto.MIMEHeader
}

// startRawServer starts a loopback server that redirects the request targets in locations and
// responds 200 to the others. It does not use net/http, whose server rejects a bare "%".
func startRawServer(t *testing.T, locations map[string]string) (baseURL string, requests chan receivedRequest) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	requests = make(chan receivedRequest, 2*maxRedirects)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			reader := textproto.NewReader(bufio.NewReader(conn))
			requestLine, _ := reader.ReadLine()
			header, _ := reader.ReadMIMEHeader()
			target := strings.TrimSuffix(strings.TrimPrefix(requestLine, "GET "), " HTTP/1.1")
			requests <- receivedRequest{target: target, header: header}
			status := "200 OK"
			if location, found := locations[target]; found {
				status = "302 Found\r\nLocation: " + location
			}
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", status)
			_ = conn.Close()
		}
	}()
	return "http://" + listener.Addr().String(), requests
}

func fetchFromLoopback(t *testing.T, rawURL string) error {
	transport := newGuard(t, Options{AllowHost: []string{"127.0.0.1"}}).NewTransport()
	response, err := FetchURL(t.Context(), transport, rawURL, http.Header{"Accept": {"image/png"}})
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestFetchURLSendsTheRequestTargetOfABrowser(t *testing.T) {
	for reference, expected := range map[string]string{
		"/sale-50%.jpg":            "/sale-50%.jpg",
		"/50% off/a%20b.jpg?q=5%":  "/50%%20off/a%20b.jpg?q=5%",
		"/컵.jpg?name=컵 1":          "/%EC%BB%B5.jpg?name=%EC%BB%B5%201",
		`\photos\old\..\a.jpg?\`:   `/photos/a.jpg?\`,
		"/a%2Fb/(1)[2].jpg#top":    "/a%2Fb/(1)[2].jpg",
		"/a.jpg?":                  "/a.jpg?",
		"/a//b.jpg?x=%2f+1&y=a|b;": "/a//b.jpg?x=%2f+1&y=a|b;",
	} {
		baseURL, requests := startRawServer(t, map[string]string{"/redirect?key=secret": reference})
		require.NoError(t, fetchFromLoopback(t, baseURL+reference))
		require.Equal(t, expected, (<-requests).target)

		require.NoError(t, fetchFromLoopback(t, baseURL+"/redirect?key=secret"))
		<-requests
		redirected := <-requests
		require.Equal(t, expected, redirected.target)
		require.NotContains(t, redirected.header, "Referer")
		require.Equal(t, "image/png", redirected.header.Get("Accept"))
	}
}

func TestFetchURLPreservesLegacyBytesAndLeadingSlashes(t *testing.T) {
	baseURL, requests := startRawServer(t, map[string]string{"//a%2Fb": "/\xc4\xc5.jpg"})
	require.NoError(t, fetchFromLoopback(t, baseURL+"//a%2Fb"))
	require.Equal(t, "//a%2Fb", (<-requests).target)
	require.Equal(t, "/%C4%C5.jpg", (<-requests).target)
}

func TestFetchURLSendsCredentialsOnlyToTheirOrigin(t *testing.T) {
	otherURL, otherRequests := startRawServer(t, nil)
	baseURL, requests := startRawServer(t, map[string]string{"/a": "b", "/b": otherURL})
	require.NoError(t, fetchFromLoopback(t, strings.Replace(baseURL, "//", "//shop:p%40ss@", 1)+"/a"))
	for range 2 {
		require.Equal(t, "Basic c2hvcDpwQHNz", (<-requests).header.Get("Authorization"))
	}
	require.NotContains(t, (<-otherRequests).header, "Authorization")
}

func TestFetchURLRejectsInvalidRedirects(t *testing.T) {
	baseURL, requests := startRawServer(t, map[string]string{"/loop": "/loop", "/data": "data:image/png,"})
	require.ErrorIs(t, fetchFromLoopback(t, baseURL+"/loop"), ErrInvalidRedirect)
	require.Len(t, requests, maxRedirects+1)
	require.ErrorIs(t, fetchFromLoopback(t, baseURL+"/data"), ErrInvalidRedirect)
}

// This test only parses URLs and opens no connection.
func TestHostsAreParsedAsInABrowser(t *testing.T) {
	request, err := NewRequest(t.Context(), http.MethodGet, "HTTPS://Bücher.example:443/a", nil)
	require.NoError(t, err)
	require.Equal(t, "https://xn--bcher-kva.example/a", request.URL.String())

	guard := newGuard(t, Options{AllowHost: []string{"bücher.localhost"}})
	require.NoError(t, guard.CheckURL("http://BÜCHER.localhost/"))
	require.NoError(t, guard.CheckURL("http://my_shop.example/sale-50%.jpg"))
	require.NoError(t, guard.CheckURL("http://r3---cdn.example/a.jpg"))
	for _, rawURL := range []string{"http://0x7f.1/", "http://2130706433/", `http://127.0.0.1\@shop.example/`} {
		require.ErrorIs(t, guard.CheckURL(rawURL), ErrAddressNotAllowed, rawURL)
	}
}

func TestNormalizedURLMatchesTheRequestTarget(t *testing.T) {
	testenv.CheckProperty(t, 300, func(t *rapid.T) {
		suffix := rapid.StringOf(rapid.RuneFrom([]rune(`a2e/\.%?# |"'[컵`))).Draw(t, "suffix")
		rawURL := "http://Shop.example:80/x" + suffix
		normalized := NormalizeURL(rawURL)
		require.Equal(t, normalized, NormalizeURL(normalized))
		request, err := NewRequest(t.Context(), http.MethodGet, rawURL, nil)
		require.NoError(t, err)
		if !strings.HasPrefix(request.URL.Path, "//") {
			require.Equal(t, normalized, "http://shop.example"+request.URL.RequestURI())
		}
	})
}

func TestParseRetryAfter(t *testing.T) {
	now := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	for header, expected := range map[string]time.Duration{
		"":                              0,
		"soon":                          0,
		"-5":                            0,
		"120":                           2 * time.Minute,
		"Fri, 01 Jan 2027 01:00:00 GMT": time.Hour,
		"Thu, 31 Dec 2026 01:00:00 GMT": 0,
	} {
		require.Equal(t, expected, ParseRetryAfter(header, now), header)
	}
	require.Greater(t, ParseRetryAfter("99999999999999999999", now), 24*time.Hour)
}

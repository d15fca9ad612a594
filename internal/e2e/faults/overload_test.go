package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

const authorizationHeader = "Authorization: Bearer " + apptest.Token + "\r\n"

func TestRequestsOverConcurrencyLimitAreRejected(t *testing.T) {
	t.Parallel()
	const inFlight, waiting, sent = 2, 3, 12
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer(fmt.Sprint("--max-in-flight=", inFlight), fmt.Sprint("--max-waiting=", waiting))
	id := f.createProduct(buildProductBody(f.generateName()))
	externalTx := f.beginExternalTransaction()
	_, err := externalTx.Exec("SELECT id FROM aftersave_products WHERE id = ? FOR UPDATE", id)
	require.NoError(t, err)

	replies := make(chan apptest.Response, sent)
	for range sent {
		go func() {
			response, err := f.getClient().SendRequest(http.MethodPatch, apptest.BuildProductPath(id),
				buildProductBody(f.generateName()))
			assert.NoError(t, err)
			replies <- response
		}()
	}
	for range sent - inFlight - waiting {
		rejection := <-replies
		require.Equal(t, http.StatusServiceUnavailable, rejection.Status)
		require.NotEmpty(t, rejection.Header.Get("Retry-After"))
		require.Contains(t, string(rejection.Body), "overloaded")
	}
	f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/healthz", nil)
	f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/readyz", nil)

	require.NoError(t, externalTx.Rollback())
	for range inFlight + waiting {
		f.recordResponse(http.StatusOK, <-replies)
	}
	f.auditState()
}

func TestStalledClientsHoldNoSlotAndAreDisconnected(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer("--max-in-flight=2", "--max-uploads=4")
	large := buildProductBody(f.generateName())
	large["attributes"] = apptest.JSON{"filler": strings.Repeat("x", 200<<10)}
	path := apptest.BuildProductPath(f.createProduct(large))
	pipelinedRequests := strings.Repeat("GET "+path+" HTTP/1.1\r\nHost: shop\r\n"+authorizationHeader+"\r\n", 100)

	const post = "POST /products HTTP/1.1\r\nHost: shop\r\n"
	const upload = "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 100000\r\n\r\n--b\r\n"
	f.runUnderLoad(func(load *workload) {
		stalled := []*connection{f.openConnection(post + authorizationHeader + upload)}
		for range 8 {
			stalled = append(stalled, f.openConnection(""), f.openConnection(post),
				f.openConnection(post+"Content-Length: 100\r\n\r\n{"),
				f.openConnection(post+authorizationHeader+"Content-Length: 100\r\n\r\n{"),
				f.openConnection(post+upload))
		}
		for range 2 {
			f.openConnection(pipelinedRequests) // This client never reads the responses.
		}
		load.waitForWrites()
		f.createProduct(apptest.BuildProductForm(f.generateName(), f.photo))
		for _, c := range stalled {
			_, err := io.Copy(io.Discard, c)
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the server did not close the connection")
		}
	})
	require.Zero(t, f.retryCount.Load())
}

func TestTwoThousandConnectionsReceiveResponses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer()
	f.runUnderLoad(func(*workload) {
		ids := make([]int64, 10)
		for i := range ids {
			ids[i] = f.createProduct(buildProductBody(f.generateName()))
		}
		var clients sync.WaitGroup
		for i, c := range f.openIdleConnections(2000) {
			clients.Go(func() {
				response, err := c.sendRequest(http.MethodPatch, apptest.BuildProductPath(ids[i%len(ids)]),
					buildProductBody(f.generateName()))
				if !assert.NoError(t, err) {
					return
				}
				if response.Status != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" {
					f.recordResponse(http.StatusOK, response)
				}
			})
		}
		f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/healthz", nil)
		clients.Wait()
	})
}

// connection is one TCP connection to the API.
type connection struct {
	net.Conn
	reader *bufio.Reader
}

// openConnection connects to the API and writes text.
func (f *fixture) openConnection(text string) *connection {
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.getClient().URL, "http://"))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(f.t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	_, err = io.WriteString(conn, text)
	require.NoError(f.t, err)
	return &connection{Conn: conn, reader: bufio.NewReaderSize(conn, 1024)}
}

// openIdleConnections opens size keep-alive connections, each of which has completed one request.
func (f *fixture) openIdleConnections(size int) []*connection {
	connections := make([]*connection, size)
	runConcurrently(size, func(i int) {
		connections[i-1] = f.openConnection("")
		_, err := connections[i-1].sendRequest(http.MethodGet, "/healthz", nil)
		assert.NoError(f.t, err)
	})
	return connections
}

func (c *connection) sendRequest(method, path string, body apptest.JSON) (apptest.Response, error) {
	text, err := json.Marshal(body)
	if err == nil {
		_, err = fmt.Fprintf(c, "%s %s HTTP/1.1\r\nHost: shop\r\n%sContent-Length: %d\r\n\r\n%s", method, path,
			authorizationHeader, len(text), text)
	}
	if err != nil {
		return apptest.Response{}, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return apptest.Response{}, err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	return apptest.Response{Status: response.StatusCode, Header: response.Header, Body: text}, err
}

package webhook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sendMessage(t *testing.T, secret string, timeout time.Duration, endpoint http.HandlerFunc) error {
	server := httptest.NewServer(endpoint)
	defer server.Close()
	message := Message{
		URL: server.URL + "/hook?key=private", Secrets: []string{secret}, ID: "msg_1", Body: []byte(`{"a":1}`),
	}
	return NewSender(server.Client().Transport, timeout).Send(t.Context(), message)
}

func TestSendAddsAVerifiableSignature(t *testing.T) {
	secret := NewSecret()
	require.True(t, IsValidSecret(secret))
	require.False(t, IsValidSecret("whsec_c2hvcnQ="))
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	require.NoError(t, sendMessage(t, secret, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		assert.Equal(t, "msg_1", r.Header.Get("webhook-id"))
		w.WriteHeader(http.StatusNoContent)
	}))
}

func TestSendReturnsStatusErrorForARedirect(t *testing.T) {
	var requestCount atomic.Int64
	err := sendMessage(t, NewSecret(), time.Minute, func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	require.Equal(t, &StatusError{Status: http.StatusTemporaryRedirect}, err)
	require.EqualValues(t, 1, requestCount.Load())
}

func TestSendParsesAndLimitsRetryAfter(t *testing.T) {
	for header, expected := range map[string]time.Duration{
		"120": 2 * time.Minute, "999999999": maxRetryAfter, "-5": 0, "soon": 0, "": 0,
		time.Now().Add(time.Hour).UTC().Format(http.TimeFormat):  time.Hour,
		time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat): 0,
	} {
		err := sendMessage(t, NewSecret(), time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		var statusErr *StatusError
		require.ErrorAs(t, err, &statusErr)
		require.InDelta(t, expected, statusErr.RetryAfter, float64(30*time.Second), header)
	}
}

func TestSendErrorsOmitTheURL(t *testing.T) {
	timeoutErr := sendMessage(t, NewSecret(), 20*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	require.EqualError(t, timeoutErr, "the endpoint did not answer in time")

	abortErr := sendMessage(t, NewSecret(), time.Minute, func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	})
	require.ErrorContains(t, abortErr, "could not reach")
	require.NotContains(t, abortErr.Error(), "private")
}

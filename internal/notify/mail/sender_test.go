package mail

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/notify/mailtest"
)

func newDefaultOptions() Options {
	return Options{From: "가게 <news@shop.example>", Connections: 1, Language: "en", PriceFormat: "{price}"}
}

func newSender(t *testing.T, smtpURL string) *Sender {
	options := newDefaultOptions()
	options.SMTP = smtpURL
	sender, err := NewSender(options)
	require.NoError(t, err)
	t.Cleanup(sender.Close)
	return sender
}

func sendMail(ctx context.Context, sender *Sender, to string) error {
	reservation, err := sender.ReserveConnection(ctx)
	if err != nil {
		return err
	}
	defer reservation.Release()
	return reservation.SendMessage(ctx, Message{
		ID: "abc", To: to, UnsubscribeURL: "https://shop.example/unsubscribe/x",
		Content: Content{Subject: "재입고: 후드", Text: "text\n.\nmore", HTML: "<p>html</p>"},
	})
}

func TestSendDeliversHeadersAndBothMIMEParts(t *testing.T) {
	server := mailtest.StartServer(t, mailtest.Config{})
	require.NoError(t, sendMail(t.Context(), newSender(t, "smtp://"+server.Addr), "a%b+c@example.com"))

	require.Equal(t, "a%b+c@example.com", server.ListReceived()[0].To)
	actual := server.ListReceived()[0].DecodeMessage(t)
	require.Equal(t, "재입고: 후드", actual.Subject)
	require.Equal(t, "text\n.\nmore", actual.Text)
	require.Equal(t, "<p>html</p>", actual.HTML)
	require.Equal(t, "<abc@shop.example>", actual.Header.Get("Message-ID"))
	require.Equal(t, "<https://shop.example/unsubscribe/x>", actual.Header.Get("List-Unsubscribe"))
	require.Equal(t, "List-Unsubscribe=One-Click", actual.Header.Get("List-Unsubscribe-Post"))
	from, err := actual.Header.AddressList("From")
	require.NoError(t, err)
	require.Equal(t, "가게", from[0].Name)
}

func TestConnectionIsReusedAndReopened(t *testing.T) {
	server := mailtest.StartServer(t, mailtest.Config{})
	sender := newSender(t, "smtp://"+server.Addr)
	for range 3 {
		require.NoError(t, sendMail(t.Context(), sender, "a@example.com"))
	}
	require.EqualValues(t, 1, server.EHLOCount.Load())

	server.DropConnections()
	require.NoError(t, sendMail(t.Context(), sender, "a@example.com"))
	require.Len(t, server.ListReceived(), 4)
}

func TestSenderAuthenticatesOnlyOverVerifiedTLS(t *testing.T) {
	tlsServer := httptest.NewTLSServer(nil)
	defer tlsServer.Close()
	for _, scheme := range []string{"smtp", "smtps"} {
		t.Run(scheme, func(t *testing.T) {
			server := mailtest.StartServer(t, mailtest.Config{
				Password:    "p/w@",
				TLS:         &tls.Config{Certificates: tlsServer.TLS.Certificates},
				ImplicitTLS: scheme == "smtps",
			})
			smtpURL := scheme + "://me%40shop.example:p%2Fw%40@" + server.Addr
			sender := newSender(t, smtpURL)
			require.ErrorContains(t, sendMail(t.Context(), sender, "a@example.com"), "SSL_CERT_FILE")
			require.Zero(t, server.LoginCount.Load())

			sender = newSender(t, smtpURL)
			sender.server.tlsConfig.RootCAs = tlsServer.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
			require.NoError(t, sendMail(t.Context(), sender, "a@example.com"))
			require.True(t, server.ListReceived()[0].Encrypted)
			require.Equal(t, "shop.example", server.ListReceived()[0].EHLOName)
			require.EqualValues(t, 1, server.LoginCount.Load())
		})
	}
}

func TestPlaintextPasswordIsSentOnlyToLocalhost(t *testing.T) {
	other := mailtest.StartServer(t, mailtest.Config{Host: "127.0.0.2", Password: "secret"})
	err := sendMail(t.Context(), newSender(t, "smtp://me:secret@"+other.Addr), "a@example.com")
	require.ErrorContains(t, err, "STARTTLS")
	require.Zero(t, other.LoginCount.Load())

	local := mailtest.StartServer(t, mailtest.Config{Password: "secret"})
	err = sendMail(t.Context(), newSender(t, "smtp://me:secret@"+local.Addr), "a@example.com")
	require.NoError(t, err)
}

func TestAuthenticationFailureDoesNotRejectTheAddress(t *testing.T) {
	server := mailtest.StartServer(t, mailtest.Config{Password: "right"})
	err := sendMail(t.Context(), newSender(t, "smtp://me:mistyped@"+server.Addr), "a@example.com")
	require.ErrorContains(t, err, "535")
	require.NotErrorIs(t, err, ErrAddressRejected)
	require.NotContains(t, err.Error(), "mistyped")
}

func TestCancellationInterruptsAnUnresponsiveConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	err = sendMail(ctx, newSender(t, "smtp://"+listener.Addr().String()), "a@example.com")
	require.ErrorContains(t, err, "connect to --smtp")
}

func TestRateLimitBlocksTheSecondMessage(t *testing.T) {
	server := mailtest.StartServer(t, mailtest.Config{})
	options := newDefaultOptions()
	options.SMTP = "smtp://" + server.Addr
	options.Rate = 0.0001
	sender, err := NewSender(options)
	require.NoError(t, err)
	defer sender.Close()
	ctx, cancel := context.WithTimeout(t.Context(), AttemptTimeout)
	defer cancel()
	require.NoError(t, sendMail(ctx, sender, "a@example.com"))
	require.ErrorContains(t, sendMail(ctx, sender, "b@example.com"), "deadline")
	require.Len(t, server.ListReceived(), 1)
}

func TestInvalidServerURLErrorNamesTheFlagAndOmitsThePassword(t *testing.T) {
	for _, smtpURL := range []string{
		"mail.example:25", "http://mail.example",
		"smtp://me:hunter2/x@mail.example", "smtp://me:12#hunter2@mail.example",
		"smtp://me:hunter2@mail.example?tls=off", "smtps://mail.example?tls=off", "smtp://mail.example?ssl=1",
	} {
		_, err := parseServerURL(smtpURL)
		require.ErrorContains(t, err, "--smtp", smtpURL)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

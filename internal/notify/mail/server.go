package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// serverConfig is a parsed --smtp URL.
type serverConfig struct {
	host, port  string
	credentials *url.Userinfo
	implicitTLS bool
	startTLS    mail.TLSPolicy
	tlsConfig   *tls.Config
	// ehloName is empty if the installation has no domain name; EHLO then gives the socket's local address.
	ehloName string
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

// parseServerURL never quotes the URL in an error, as it may contain a password.
func parseServerURL(rawURL string) (serverConfig, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "smtp" && parsed.Scheme != "smtps") ||
		len(parsed.Path) > 1 || parsed.Fragment != "" || (parsed.RawQuery != "" && parsed.RawQuery != "tls=off") {
		return serverConfig{}, errors.New("--smtp: write smtp://user:password@host:587 or " +
			"smtps://user:password@host:465, with any of / ? # % in the password percent-encoded")
	}
	s := serverConfig{
		host:        parsed.Hostname(),
		port:        cmp.Or(parsed.Port(), "587"),
		credentials: parsed.User,
		implicitTLS: parsed.Scheme == "smtps",
		startTLS:    mail.TLSOpportunistic,
		tlsConfig:   &tls.Config{ServerName: parsed.Hostname()},
		dial:        (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}
	hasRemoteCredentials := s.credentials != nil && s.host != "localhost" && s.host != "127.0.0.1" && s.host != "::1"
	tlsDisabled := parsed.RawQuery != ""
	switch {
	case tlsDisabled && (hasRemoteCredentials || s.implicitTLS):
		return serverConfig{}, errors.New(
			"--smtp: tls=off is only for smtp:// on localhost or without a login; remove it")
	case tlsDisabled:
		s.startTLS = mail.NoTLS
	case s.implicitTLS:
		s.port = cmp.Or(parsed.Port(), "465")
		s.startTLS = mail.NoTLS
	case hasRemoteCredentials:
		s.startTLS = mail.TLSMandatory
	}
	return s, nil
}

func (s serverConfig) connect(ctx context.Context) (*session, error) {
	conn, err := s.dial(ctx, "tcp", net.JoinHostPort(s.host, s.port))
	if err != nil {
		return nil, err
	}
	socket := &timeoutConn{Conn: conn, timeout: commandTimeout}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	client, err := s.performHandshake(ctx, socket)
	if err != nil {
		socket.Close()
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			err = fmt.Errorf("%w (name its authority in SSL_CERT_FILE, "+
				"or add ?tls=off to --smtp for a local relay)", err)
		}
		return nil, err
	}
	return &session{client: client, socket: socket}, nil
}

// performHandshake runs EHLO, STARTTLS and AUTH on socket. The caller dials and closes socket, because go-mail
// leaks a connection that it dialed itself when authentication fails.
func (s serverConfig) performHandshake(ctx context.Context, socket net.Conn) (*smtp.Client, error) {
	if s.implicitTLS {
		socket = tls.Client(socket, s.tlsConfig)
	}
	options := []mail.Option{
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return socket, nil }),
		mail.WithTLSPolicy(s.startTLS), mail.WithTLSConfig(s.tlsConfig), mail.WithoutSMTPUTF8(),
		mail.WithTimeout(commandTimeout), mail.WithHELO(cmp.Or(s.ehloName, formatAddressLiteral(socket.LocalAddr()))),
	}
	if s.credentials != nil {
		password, _ := s.credentials.Password()
		options = append(options, mail.WithUsername(s.credentials.Username()), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(s.host, options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

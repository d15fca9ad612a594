// Package mailtest runs an SMTP server on loopback for tests and benchmarks.
package mailtest

import (
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// Config configures the server. The zero value accepts all mail, without TLS, on 127.0.0.1.
type Config struct {
	Host string
	// Listener, when set, replaces the TCP listener on Host.
	Listener net.Listener
	// Password, when set, is required of any user.
	Password string
	// TLS is offered by STARTTLS, or from the first byte with ImplicitTLS.
	TLS         *tls.Config
	ImplicitTLS bool
	// ReplyToCommand may reject the "RCPT" or "DATA" command for a recipient by returning an SMTP error.
	ReplyToCommand func(command, recipient string) error
	// ReplyToSession may reject or delay "EHLO", "AUTH" or "MAIL", which precede the recipient.
	ReplyToSession func(command string) error
}

// Server records the messages that it accepts.
type Server struct {
	Addr string
	// EHLOCount counts EHLO commands.
	EHLOCount atomic.Int64
	// LoginCount counts authentication attempts, including failed ones.
	LoginCount atomic.Int64

	config      Config
	mutex       sync.Mutex
	received    []Mail
	connections []net.Conn
}

// StartServer runs a server until the test ends.
func StartServer(t testing.TB, config Config) *Server {
	listener := config.Listener
	if listener == nil {
		var err error
		listener, err = net.Listen("tcp", cmp.Or(config.Host, "127.0.0.1")+":0")
		require.NoError(t, err)
	}
	s := &Server{Addr: listener.Addr().String(), config: config}
	server := smtp.NewServer(smtp.BackendFunc(s.createSession))
	server.AllowInsecureAuth = true
	if config.ImplicitTLS {
		listener = tls.NewListener(listener, config.TLS)
	} else {
		server.TLSConfig = config.TLS
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		server.Close()
		listener.Close()
		serving.Wait()
	})
	return s
}

// NewReplyError returns a negative SMTP reply, such as code 550 with the text "5.1.1 no such user".
func NewReplyError(code int, text string) error {
	return &smtp.SMTPError{Code: code, EnhancedCode: smtp.NoEnhancedCode, Message: text}
}

// ListReceived returns the accepted messages, oldest first.
func (s *Server) ListReceived() []Mail {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.received[:len(s.received):len(s.received)]
}

// DropConnections closes every client connection, which simulates a server's idle timeout.
func (s *Server) DropConnections() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, conn := range s.connections {
		conn.Close()
	}
}

func (s *Server) createSession(conn *smtp.Conn) (smtp.Session, error) {
	s.EHLOCount.Add(1)
	if err := s.replyToSession("EHLO"); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.connections = append(s.connections, conn.Conn())
	_, encrypted := conn.TLSConnectionState()
	return &session{server: s, encrypted: encrypted, ehloName: conn.Hostname()}, nil
}

func (s *Server) replyToSession(command string) error {
	if s.config.ReplyToSession == nil {
		return nil
	}
	return s.config.ReplyToSession(command)
}

type session struct {
	server              *Server
	encrypted, loggedIn bool
	ehloName, recipient string
}

func (*session) Reset()                   {}
func (*session) Logout() error            { return nil }
func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, password string) error {
		s.server.LoginCount.Add(1)
		s.loggedIn = password == s.server.config.Password
		if !s.loggedIn {
			return NewReplyError(535, "5.7.8 wrong password")
		}
		return s.server.replyToSession("AUTH")
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error { return s.server.replyToSession("MAIL") }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.server.config.Password != "" && !s.loggedIn {
		return NewReplyError(554, "5.7.1 <"+to+">: relay access denied")
	}
	s.recipient = to
	return s.replyToCommand("RCPT")
}

func (s *session) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	if err := s.replyToCommand("DATA"); err != nil {
		return err
	}
	s.server.mutex.Lock()
	defer s.server.mutex.Unlock()
	accepted := Mail{To: s.recipient, Encrypted: s.encrypted, EHLOName: s.ehloName, Raw: raw}
	s.server.received = append(s.server.received, accepted)
	return nil
}

func (s *session) replyToCommand(command string) error {
	if s.server.config.ReplyToCommand == nil {
		return nil
	}
	return s.server.config.ReplyToCommand(command, s.recipient)
}

package mail

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/mail"
	"net/textproto"
	"time"

	"github.com/wneessen/go-mail/smtp"
)

// The timeouts of RFC 5321, section 4.5.3.2. commandTimeout also applies to the greeting, and to the commands
// for which the RFC gives no value.
const (
	commandTimeout   = 5 * time.Minute
	dataStartTimeout = 2 * time.Minute
	dataBlockTimeout = 3 * time.Minute
	endOfDataTimeout = 10 * time.Minute
)

const (
	dialTimeout = 10 * time.Second
	quitTimeout = time.Second
)

// timeoutConn restarts its deadline at each write, so that each command has the whole timeout for its reply.
type timeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c *timeoutConn) Write(data []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// session is a connection that has completed EHLO and authentication.
type session struct {
	client *smtp.Client
	socket *timeoutConn
}

// closeOnCancel interrupts a command in progress when ctx ends, until stop is called.
func (s *session) closeOnCancel(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { s.socket.Close() })
}

// beginTransaction sends MAIL FROM.
func (s *session) beginTransaction(ctx context.Context, sender string) error {
	defer s.closeOnCancel(ctx)()
	s.socket.timeout = commandTimeout
	if err := s.client.Mail(formatPath(sender)); err != nil {
		return &commandError{command: commandMail, cause: err}
	}
	return nil
}

// sendMessage completes the transaction that beginTransaction started.
func (s *session) sendMessage(ctx context.Context, recipient string, message io.WriterTo) error {
	defer s.closeOnCancel(ctx)()
	if err := s.client.Rcpt(formatPath(recipient)); err != nil {
		return &commandError{command: commandRcpt, cause: err}
	}
	// If ctx expired before the reply to the message, the retry would deliver a second copy.
	const dataTimeout = dataStartTimeout + dataBlockTimeout + endOfDataTimeout
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline && time.Until(deadline) < dataTimeout {
		err := fmt.Errorf("not sent: the attempt's deadline is less than %v away", dataTimeout)
		return &commandError{command: commandData, cause: err}
	}
	s.socket.timeout = dataStartTimeout
	body, err := s.client.Data()
	if err != nil {
		return &commandError{command: commandData, cause: err}
	}
	s.socket.timeout = dataBlockTimeout
	if _, err := message.WriteTo(body); err != nil {
		return &commandError{command: commandData, cause: err}
	}
	s.socket.timeout = endOfDataTimeout
	if err := body.Close(); err != nil {
		return &commandError{command: commandEndOfData, cause: err}
	}
	return nil
}

// resetTransaction aborts the transaction that ended with failure, and reports whether the session is reusable.
// It is not after a timeout, since the late reply would be read as the reply to the next command.
func (s *session) resetTransaction(ctx context.Context, failure error) bool {
	if _, isReply := errors.AsType[*textproto.Error](failure); !isReply {
		return false
	}
	defer s.closeOnCancel(ctx)()
	s.socket.timeout = commandTimeout
	return s.client.Reset() == nil
}

// sendQuit sends QUIT and closes the connection.
func (s *session) sendQuit() {
	s.socket.timeout = quitTimeout
	_ = s.client.Quit() // The socket is closed regardless of the reply.
	s.socket.Close()
}

// formatPath returns address in angle brackets, with its local part quoted where necessary.
func formatPath(address string) string {
	return (&mail.Address{Address: address}).String()
}

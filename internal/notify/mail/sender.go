package mail

import (
	"context"
	"errors"
	"net/mail"
	"strings"

	gomail "github.com/wneessen/go-mail"
	"golang.org/x/time/rate"

	"aftersave/internal/validation"
)

// Message is one message to one recipient.
type Message struct {
	Content
	// ID is the part of the Message-ID before the @.
	ID             string
	To             string
	UnsubscribeURL string
}

// Sender sends mail over a pool of connections, limited by --mail-rate.
type Sender struct {
	server      serverConfig
	from        *mail.Address
	rateLimiter *rate.Limiter
	backoff     *serverBackoff
	// sessions holds one entry for each connection not in use; a nil entry is not open yet.
	sessions chan *session
}

// NewSender validates options. Connections are opened on demand by Send.
func NewSender(options Options) (*Sender, error) {
	server, err := parseServerURL(options.SMTP)
	if err != nil {
		return nil, err
	}
	from, err := mail.ParseAddress(options.From)
	switch {
	case err != nil:
		return nil, errors.New("--mail-from: --smtp needs a sender, such as 'Shop <news@shop.example>'")
	case options.Connections < 1:
		return nil, errors.New("--smtp-connections: give 1 or more")
	case options.Rate < 0:
		return nil, errors.New("--mail-rate: give messages per second, or 0 for no limit")
	}
	server.ehloName = chooseEHLOName(options.PublicURL, from.Address)
	s := &Sender{
		server:      server,
		from:        from,
		rateLimiter: rate.NewLimiter(rate.Inf, 1),
		backoff:     newServerBackoff(),
		sessions:    make(chan *session, options.Connections),
	}
	if options.Rate > 0 {
		s.rateLimiter.SetLimit(rate.Limit(options.Rate))
	}
	for range options.Connections {
		s.sessions <- nil
	}
	return s, nil
}

// Reservation reserves a connection and a rate limiter token for one message. The caller must release it, even if
// unused.
type Reservation struct {
	// Waited is true if the reservation may have blocked.
	Waited bool

	sender       *Sender
	session      *session
	releaseProbe func()
}

// ReserveConnection blocks until a connection is free and the rate limit allows a message, and reserves both.
func (s *Sender) ReserveConnection(ctx context.Context) (*Reservation, error) {
	reservation := &Reservation{sender: s, releaseProbe: func() {}}
	select {
	case reservation.session = <-s.sessions:
	default:
		reservation.Waited = true
		select {
		case reservation.session = <-s.sessions:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if !s.backoff.isHealthy() {
		reservation.Waited = true
		release, err := s.backoff.acquireProbe(ctx)
		if err != nil {
			reservation.Release()
			return nil, err
		}
		reservation.releaseProbe = release
	}
	if !s.rateLimiter.Allow() {
		reservation.Waited = true
		if err := s.rateLimiter.Wait(ctx); err != nil {
			reservation.Release()
			return nil, err
		}
	}
	return reservation, nil
}

// Release returns the connection to the pool.
func (t *Reservation) Release() {
	t.releaseProbe()
	t.sender.sessions <- t.session
}

// SendMessage returns nil once the server has accepted the message. The error wraps ErrAddressRejected if the address
// is undeliverable. While the server as a whole is failing, it is from jobs.RetryAfter.
func (t *Reservation) SendMessage(ctx context.Context, message Message) error {
	backoff := t.sender.backoff
	if err := backoff.checkBackoff(); err != nil {
		return err
	}
	err := t.runTransaction(ctx, message)
	if err == nil {
		backoff.recordSuccess()
		return nil
	}
	if ctx.Err() != nil {
		return err
	}
	switch classifyError(err, t.sender.from.Address) {
	case scopeServer:
		return backoff.recordFailure(err)
	case scopeAddress:
		return validation.New(validation.CodeMailAddressRejected, validation.Args{"Cause": err})
	}
	return err
}

func (t *Reservation) runTransaction(ctx context.Context, message Message) error {
	if err := t.beginTransaction(ctx); err != nil {
		return err
	}
	t.sender.backoff.recordLogin()
	if t.sender.backoff.isHealthy() {
		t.releaseProbe()
	}
	err := t.session.sendMessage(ctx, message.To, t.sender.encodeMessage(message))
	if err == nil {
		return nil
	}
	isReusable := t.session.resetTransaction(ctx, err)
	if !isReusable {
		t.closeSession()
	}
	return err
}

// beginTransaction sends MAIL FROM on the open session, or else on a new one.
func (t *Reservation) beginTransaction(ctx context.Context) error {
	if t.session != nil {
		err := t.session.beginTransaction(ctx, t.sender.from.Address)
		if err == nil {
			return nil
		}
		// Servers drop idle and long-used connections. Nothing is sent yet, so a retry is safe.
		t.closeSession()
	}
	connected, err := t.sender.server.connect(ctx)
	if err != nil {
		args := validation.Args{"Cause": redactAddresses(err.Error())}
		return validation.New(validation.CodeMailConnectionFailed, args)
	}
	t.session = connected
	err = t.session.beginTransaction(ctx, t.sender.from.Address)
	if err != nil {
		t.closeSession()
	}
	return err
}

func (t *Reservation) closeSession() {
	t.session.socket.Close()
	t.session = nil
}

func (s *Sender) encodeMessage(message Message) *gomail.Msg {
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	msg.FromMailAddress(s.from)
	msg.ToMailAddress(&mail.Address{Address: message.To})
	msg.Subject(message.Subject)
	msg.SetMessageIDWithValue(message.ID + s.from.Address[strings.LastIndexByte(s.from.Address, '@'):])
	msg.SetBulk()
	msg.SetGenHeader("Auto-Submitted", "auto-generated")
	msg.SetListUnsubscribe(message.UnsubscribeURL)
	msg.SetListUnsubscribePost()
	msg.SetBodyString(gomail.TypeTextPlain, message.Text)
	msg.AddAlternativeString(gomail.TypeTextHTML, message.HTML)
	return msg
}

// Close sends QUIT on each open connection. Call it after all reservations have been released.
func (s *Sender) Close() {
	for range len(s.sessions) {
		session := <-s.sessions
		if session != nil {
			session.sendQuit()
		}
		s.sessions <- nil
	}
}

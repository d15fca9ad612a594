package mail

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/notify/mailtest"
)

// pipeListener accepts in-memory connections, whose deadlines follow the clock of a synctest bubble.
type pipeListener struct {
	accepted  chan net.Conn
	closeOnce sync.Once
}

func (templates *pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-templates.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (templates *pipeListener) Close() error {
	templates.closeOnce.Do(func() { close(templates.accepted) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// startInMemoryServer returns a server, and a sender that logs in to it with the password "secret" on 4 connections.
func startInMemoryServer(t *testing.T, config mailtest.Config) (*mailtest.Server, *Sender) {
	listener := &pipeListener{accepted: make(chan net.Conn)}
	config.Listener = listener
	server := mailtest.StartServer(t, config)
	sender, err := NewSender(Options{SMTP: "smtp://me:secret@localhost", Connections: 4, From: "news@shop.example"})
	require.NoError(t, err)
	t.Cleanup(sender.Close)
	sender.server.dial = func(context.Context, string, string) (net.Conn, error) {
		clientEnd, serverEnd := net.Pipe()
		listener.accepted <- serverEnd
		return clientEnd, nil
	}
	return server, sender
}

// delayReplies returns a server configuration that delays the reply to each command in delays.
func delayReplies(delays map[string]time.Duration) mailtest.Config {
	delayReply := func(command string) error {
		time.Sleep(delays[command])
		return nil
	}
	return mailtest.Config{
		Password:       "secret",
		ReplyToSession: delayReply,
		ReplyToCommand: func(command, _ string) error { return delayReply(command) },
	}
}

func TestEachCommandHasItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 5*time.Minute - time.Second
		server, sender := startInMemoryServer(t, delayReplies(map[string]time.Duration{
			"EHLO": delay, "AUTH": delay, "MAIL": delay, "RCPT": delay, "DATA": 2 * delay,
		}))
		ctx, cancel := context.WithTimeout(t.Context(), AttemptTimeout)
		defer cancel()
		require.NoError(t, sendMail(ctx, sender, "ann@example.com"))
		require.Len(t, server.ListReceived(), 1)
	})
}

func TestCommandWithoutReplyTimesOut(t *testing.T) {
	for command, expected := range map[string]time.Duration{
		"MAIL": 5 * time.Minute, "RCPT": 5 * time.Minute, "DATA": 10 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			_, sender := startInMemoryServer(t, delayReplies(map[string]time.Duration{command: time.Hour}))
			started := time.Now()
			require.ErrorContains(t, sendMail(t.Context(), sender, "ann@example.com"), "timeout")
			require.Equal(t, expected, time.Since(started), command)
			time.Sleep(time.Hour) // The server's handler must return before the bubble ends.
		})
	}
}

func TestMessageIsNotSentIfDeadlinePrecedesReplyTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, sender := startInMemoryServer(t, delayReplies(map[string]time.Duration{"DATA": 9 * time.Minute}))
		ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
		defer cancel()
		require.ErrorContains(t, sendMail(ctx, sender, "ann@example.com"), "deadline")
		time.Sleep(time.Hour)
		require.Empty(t, server.ListReceived())
	})
}

func TestServerFailureBacksOffForAllRecipients(t *testing.T) {
	for command, reply := range map[string]error{
		"EHLO": mailtest.NewReplyError(554, "5.7.1 blocked"),
		"AUTH": mailtest.NewReplyError(535, "5.7.8 account locked"),
		"MAIL": mailtest.NewReplyError(550, "5.7.1 not your address"),
	} {
		synctest.Test(t, func(t *testing.T) {
			var recovered atomic.Bool
			replyToSession := func(received string) error {
				if received == command && !recovered.Load() {
					return reply
				}
				return nil
			}
			config := mailtest.Config{Password: "secret", ReplyToSession: replyToSession}
			server, sender := startInMemoryServer(t, config)
			var dialCount, acceptedCount atomic.Int64
			dial := sender.server.dial
			sender.server.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				dialCount.Add(1)
				return dial(ctx, network, address)
			}
			sendEverySecond := func(secondCount int) {
				for range secondCount {
					var senders sync.WaitGroup
					for range 10 {
						senders.Go(func() {
							err := sendMail(t.Context(), sender, "ann@example.com")
							if err == nil {
								acceptedCount.Add(1)
							}
						})
					}
					senders.Wait()
					time.Sleep(time.Second)
				}
			}

			sendEverySecond(1)
			require.EqualValues(t, 1, dialCount.Load(), command)
			sendEverySecond(19)
			require.EqualValues(t, 4, dialCount.Load(), "%s: after about 0, 2, 6 and 14 seconds", command)
			require.Zero(t, acceptedCount.Load())

			recovered.Store(true)
			time.Sleep(maxServerBackoff)
			sendEverySecond(1)
			require.Len(t, server.ListReceived(), 10)
		})
	}
}

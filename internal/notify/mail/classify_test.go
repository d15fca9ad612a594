package mail

import (
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/notify/mailtest"
)

// requireScope sends to ann@example.com, whose command gets reply, and then to another address.
func requireScope(t *testing.T, expected failureScope, command, reply string) {
	t.Run(command+" "+reply, func(t *testing.T) {
		t.Parallel()
		code, err := strconv.Atoi(reply[:3])
		require.NoError(t, err)
		server := mailtest.StartServer(t, mailtest.Config{ReplyToCommand: func(received, recipient string) error {
			if received == command && recipient == "ann@example.com" {
				return mailtest.NewReplyError(code, reply[4:])
			}
			return nil
		}})
		sender := newSender(t, "smtp://"+server.Addr)

		err = sendMail(t.Context(), sender, "ann@example.com")
		require.ErrorContains(t, err, reply[:3])
		require.NotContains(t, err.Error(), "@")
		require.Equal(t, expected == scopeAddress, errors.Is(err, ErrAddressRejected))
		require.Equal(t, expected == scopeServer, sender.backoff.failureCount == 1)
		if expected != scopeServer {
			require.NoError(t, sendMail(t.Context(), sender, "bob@example.com"))
			require.EqualValues(t, 1, server.EHLOCount.Load())
		}
	})
}

func TestReplyAboutTheAddressDisablesIt(t *testing.T) {
	for _, reply := range []string{
		"550 5.1.1 <Ann@example.com>: unknown in relay recipient table",
		"550 5.1.10 RESOLVER.ADR.RecipientNotFound",
		"556 5.1.10 <ann@example.com>: Domain does not accept mail (nullMX)",
		"550 5.1.2 <ann@example.com>: Recipient address rejected: Domain not found",
		"501 5.1.3 Bad recipient address syntax",
		"551 5.1.6 mailbox has moved",
		"550 5.2.1 This account is disabled",
		"550 no such user ann@example.com",
		"553 5.3.0 <ann@example.com>... User unknown",
		"550 sorry, no mailbox here by that name (#5.1.1)",
		"550 #5.1.0 Address <ann@example.com> does not exist",
	} {
		requireScope(t, scopeAddress, "RCPT", reply)
	}
	requireScope(t, scopeAddress, "DATA", "550 5.1.1 no such mailbox")
}

func TestUnclassifiedReplyRetriesOnlyThatMessage(t *testing.T) {
	for _, reply := range []string{
		"554 5.3.0 Other or undefined mail system status",
		"554 Transaction failed",
		"550 Requested action not taken: mailbox unavailable",
		"550 5.4.1 Recipient address rejected: Access denied",
		"550 5.7.1 the recipient does not accept mail from this sender",
		"550 5.2.1 The user is receiving mail at too high a rate",
		"552 5.2.2 <ann@example.com> is over quota",
		"450 4.2.0 <ann@example.com> greylisted",
		"450 4.1.1 <ann@example.com>: User unknown",
		"451 4.7.1 greylisted: from=<news@shop.example> to=<ann@example.com>",
		"503 5.5.1 Bad sequence of commands",
	} {
		requireScope(t, scopeMessage, "RCPT", reply)
	}
	for _, reply := range []string{
		"552 5.3.4 too big",
		"554 5.2.0 mailbox error",
		"554 Message rejected",
		"554 Message rejected: Email address is not verified. These identities failed the check: ann@example.com",
		"550 From header: user unknown",
		"451 4.3.0 later",
	} {
		requireScope(t, scopeMessage, "DATA", reply)
	}
}

func TestReplyAboutTheSenderBacksOffFromTheServer(t *testing.T) {
	for _, reply := range []string{
		"421 4.7.0 Try again later",
		"530 log in first",
		"554 5.7.1 <ann@example.com>: Relay access denied",
		"550 relay not permitted",
		"553 5.1.8 domain not found",
		"550 5.1.1 <news@shop.example>: Sender address rejected: User unknown in virtual mailbox table",
		"504 5.5.2 <host>: Helo command rejected: need fully-qualified hostname",
		"550 Sender verify failed",
		"550 5.2.252 throttled",
	} {
		requireScope(t, scopeServer, "RCPT", reply)
	}
	for _, reply := range []string{
		"550 5.4.5 Daily user sending limit exceeded",
		"554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException",
		"554 5.2.252 SendAsDenied",
		"454 Throttling failure: Daily message quota exceeded",
		"554 Message rejected: Sending paused for this account",
		"554 Message rejected: Email address is not verified. These identities failed the check: news@shop.example",
	} {
		requireScope(t, scopeServer, "DATA", reply)
	}
}

package mail

import (
	"errors"
	"fmt"
	"net/textproto"
	"regexp"
	"slices"
	"strings"

	"aftersave/internal/validation"
)

// ErrAddressRejected is the errors.Is target for a reply that proves the recipient's address undeliverable.
// Every other error of Send should be retried.
var ErrAddressRejected = validation.New(validation.CodeMailAddressRejected, nil)

// failureScope is the set of messages that an SMTP failure applies to.
type failureScope int

const (
	// scopeMessage is the default: this attempt failed, and nothing is known about other messages.
	scopeMessage failureScope = iota
	// scopeAddress is every message to this recipient.
	scopeAddress
	// scopeServer is every message: the connection, login, sender or sending quota caused the failure.
	scopeServer
)

// command names the SMTP command that a reply belongs to.
type command string

const (
	commandMail      command = "MAIL FROM"
	commandRcpt      command = "RCPT TO"
	commandData      command = "DATA"
	commandEndOfData command = "end of data"
)

// Exim, qmail and Amazon SES send no enhanced status code (RFC 3463), and others send a generic one.
// These patterns match the reply's text in lower case, after redactAddresses.
var (
	enhancedCodePattern = regexp.MustCompile(`\b[45]\.\d{1,3}\.\d{1,3}\b`)

	serverFailurePattern = regexp.MustCompile(strings.Join([]string{
		`sender (address )?(rejected|refused|verify failed|throttled|identity)|domain of sender|send ?as ?denied`,
		`(helo command|client host) rejected|authentication (is )?required|not authenticated`,
		`relay(ing)? (access )?(denied|not (permitted|allowed))|(unable|not permitted) to relay|rcpthosts`,
		`(sending|submission|daily|hourly) ?(\w+ ){0,2}(quota|limit|rate|paused)|max emails per hour`,
		`outboundspam|credits exceeded`,
	}, "|"))

	unknownAddressPattern = regexp.MustCompile(strings.Join([]string{
		`no such (user|recipient|mailbox|person|address)|no mailbox`,
		`(unknown|invalid) (user|recipient|mailbox)`,
		`(user|recipient|mailbox|address)( is| was)? (unknown|not found)`,
		`(user|recipient|mailbox|address|<address>) does(n't| not) exist`,
	}, "|"))
)

// classifyReply returns the scope of a negative reply to failedCommand. sender is the envelope sender's address.
func classifyReply(failedCommand command, reply *textproto.Error, sender string) failureScope {
	text := strings.ToLower(redactAddresses(reply.Msg))
	enhancedCode := enhancedCodePattern.FindString(text)
	// Postfix, Exim and Exchange defer the rejection of a login or sender until RCPT TO or the end of data.
	switch {
	case failedCommand == commandMail:
		return scopeServer
	case slices.Contains([]int{421, 530, 534, 535, 538}, reply.Code):
		return scopeServer
	case isSenderCode(enhancedCode) || serverFailurePattern.MatchString(text):
		return scopeServer
	case reply.Code >= 500 && indicatesUnknownAddress(failedCommand, enhancedCode, text):
		return scopeAddress
	case containsOnlyAddress(reply.Msg, sender):
		return scopeServer
	}
	return scopeMessage
}

// isSenderCode reports whether enhancedCode is about the sender's address (RFC 3463), Gmail's sending quota
// or Exchange Online's throttling of a sender.
func isSenderCode(enhancedCode string) bool {
	senderCodes := []string{"5.1.7", "5.1.8", "4.1.8", "5.4.5", "5.2.251", "5.2.252", "5.2.253", "5.2.254", "5.2.255"}
	return slices.Contains(senderCodes, enhancedCode)
}

// indicatesUnknownAddress reports whether a permanent reply says that the recipient's mailbox or domain does not exist.
func indicatesUnknownAddress(failedCommand command, enhancedCode, text string) bool {
	switch {
	case strings.Contains(text, "sender"):
		return false
	case enhancedCode == "5.1.1" || enhancedCode == "5.1.10":
		return true
	case failedCommand != commandRcpt:
		// After RCPT TO, a reply may be about the From header or the sender's own mailbox.
		return false
	case enhancedCode == "5.2.1":
		// The code means "mailbox disabled", but Gmail also sends it to a mailbox that receives mail too fast.
		return !strings.Contains(text, "receiving mail")
	}
	return slices.Contains([]string{"5.1.2", "5.1.3", "5.1.6"}, enhancedCode) || unknownAddressPattern.MatchString(text)
}

// containsOnlyAddress reports whether text contains address and no other mail address.
func containsOnlyAddress(text, address string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n<>()[]\"',;:=", r) })
	otherAddressCount := 0
	found := false
	for _, word := range words {
		if strings.EqualFold(strings.TrimRight(word, "."), address) {
			found = true
		} else if strings.Contains(word, "@") {
			otherAddressCount++
		}
	}
	return found && otherAddressCount == 0
}

// commandError is a failed SMTP command. Its message contains no mail address, so it can be logged.
type commandError struct {
	command command
	cause   error
}

func (e *commandError) Error() string {
	if reply, isReply := errors.AsType[*textproto.Error](e.cause); isReply {
		text := fmt.Sprintf("%d %s", reply.Code, redactAddresses(reply.Msg))
		args := validation.Args{"Command": e.command, "Reply": text}
		return validation.New(validation.CodeMailCommandRejected, args).Error()
	}
	return fmt.Sprintf("SMTP %s: %v", e.command, e.cause)
}

func (e *commandError) Unwrap() error { return e.cause }

// classifyError returns the scope of a non-nil error from a connection attempt or a mail transaction.
func classifyError(err error, sender string) failureScope {
	failure, isCommand := errors.AsType[*commandError](err)
	if !isCommand {
		return scopeServer
	}
	if reply, isReply := errors.AsType[*textproto.Error](err); isReply {
		return classifyReply(failure.command, reply, sender)
	}
	if failure.command == commandMail {
		return scopeServer
	}
	return scopeMessage
}

// redactAddresses replaces each mail address in text, since servers quote the address that they reject.
func redactAddresses(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		if strings.Contains(word, "@") {
			words[i] = "<address>"
		}
	}
	return strings.Join(words, " ")
}

// Package mail renders notification messages from templates and sends them over SMTP.
package mail

import "time"

// AttemptTimeout is the timeout that a job which sends mail needs. It covers the wait for a connection and
// the per-command timeouts of RFC 5321, of which the one after the message alone is 10 minutes.
const AttemptTimeout = time.Hour

// Options holds the command-line flags that configure mail.
type Options struct {
	SMTP          string  `name:"smtp" placeholder:"URL" help:"Mail server: smtp://user:password@host:587 (STARTTLS) or smtps://user:password@host:465 (TLS)."`
	Connections   int     `name:"smtp-connections" default:"4" help:"Connections that this process keeps to the mail server."`
	From          string  `name:"mail-from" placeholder:"ADDRESS" help:"Sender of mail, such as 'Shop <news@shop.example>'."`
	Rate          float64 `name:"mail-rate" default:"10" help:"Maximum messages per second that this process sends. 0 disables the limit."`
	Language      string  `name:"mail-language" default:"en" help:"Default language of mail: en, ko, or one added by --mail-templates."`
	Templates     string  `name:"mail-templates" placeholder:"DIR" help:"Directory of templates that override or extend the built-in ones."`
	SubjectPrefix string  `name:"mail-subject-prefix" placeholder:"TEXT" help:"Prefix of every subject, such as '(광고)'."`
	Footer        string  `name:"mail-footer" placeholder:"TEXT" help:"Footer of every message, such as the shop's postal address."`
	PriceFormat   string  `name:"mail-price" default:"{price}" help:"Format of a price in mail, such as '{price}원' or '{price} USD'."`
	ProductURL    string  `name:"product-url" placeholder:"URL" help:"The shop's product page, for links in mail, with {id}, {external_id} or {sku} in it."`

	// PublicURL is the value of --public-url. Its host is the default EHLO name.
	PublicURL string `kong:"-"`
}

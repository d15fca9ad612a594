package notify

import (
	"errors"
	"time"

	"aftersave/internal/notify/mail"
)

// firstMailDelay is how long a mail waits for further events, unless the recipient was mailed recently.
// It combines a burst of saves into one mail, and lets a user revert a mistake.
const firstMailDelay = 2 * time.Second

// Options holds the flags of notifications.
type Options struct {
	Mail           mail.Options  `embed:""`
	MailDigest     time.Duration `name:"mail-digest" default:"1m" help:"Events within this time of a recipient's last mail are combined into one digest."`
	MailCooldown   time.Duration `name:"mail-cooldown" default:"24h" help:"A recipient gets one mail for a product and event in this time, unless the price falls further."`
	MailExpiry     time.Duration `name:"mail-expiry" default:"48h" help:"Mail that is delayed by more than this time is not sent."`
	WebhookTimeout time.Duration `name:"webhook-timeout" default:"15s" help:"The timeout of a webhook request."`
	History        time.Duration `name:"delivery-history" default:"336h" help:"How long records of deliveries are kept."`
}

func (o Options) validate(publicURL string) error {
	switch {
	case o.Mail.SMTP != "" && publicURL == "":
		return errors.New("--public-url: --smtp needs it, for unsubscribe links; give the public URL of this server")
	case o.MailDigest < 0:
		return errors.New("--mail-digest: give 0s or more")
	case o.MailExpiry <= o.MailDigest:
		return errors.New("--mail-expiry: give more than --mail-digest")
	case o.WebhookTimeout <= 0 || o.WebhookTimeout > 2*time.Minute:
		return errors.New("--webhook-timeout: give a time of up to 2m")
	case o.History < 96*time.Hour || o.History <= o.MailExpiry:
		return errors.New(
			"--delivery-history: give at least 96h and more than --mail-expiry, so that retries end first")
	case o.MailCooldown < 0 || o.MailCooldown >= o.History:
		return errors.New("--mail-cooldown: give 0s or more, and less than --delivery-history")
	}
	return nil
}

func (o Options) getFirstMailDelay() time.Duration { return min(firstMailDelay, o.MailDigest) }

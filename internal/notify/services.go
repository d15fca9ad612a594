// Package notify sends changes of products to subscribers, by mail and webhook.
//
// Step converts a product's changes to notices, and stores one delivery for each notice and recipient. Matcher finds
// the topics of the product, and FanOut stores the deliveries of large audiences. Each recipient has one delivery
// job, which Dispatcher passes to MailWorker or WebhookWorker. Pruner deletes old notices and deliveries.
package notify

import (
	"strings"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"aftersave/internal/database"
	"aftersave/internal/notify/mail"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/notify/webhook"
	"aftersave/internal/outbound"
	"aftersave/jobs"
	"aftersave/product"
)

// Services holds the components of notifications that other packages use.
type Services struct {
	SubscriptionStore *subscription.Store
	Registry          *subscription.Registry
	Blocklist         *Blocklist
	Unsubscriber      *Unsubscriber
	History           *History
	BaseURL           *BaseURL

	NotifyStep *Step
	FanOut     *FanOut
	Dispatcher *Dispatcher
	Pruner     *Pruner

	queue *jobs.Queue
	// mailSender is nil without --smtp.
	mailSender       *mail.Sender
	webhookTransport interface{ CloseIdleConnections() }
}

// Dependencies holds the inputs of NewServices other than flags.
type Dependencies struct {
	// PublicURL may be empty if --smtp is not set; see BaseURL.
	PublicURL string
	DB        *database.DB
	Queue     *jobs.Queue
	Catalog   *product.Catalog
	Guard     *outbound.Guard
	Log       *zap.Logger
}

// NewServices validates options and builds all components. The caller must call Close.
func NewServices(options Options, deps Dependencies) (*Services, error) {
	if err := options.validate(deps.PublicURL); err != nil {
		return nil, err
	}
	composer, err := mail.NewComposer(options.Mail)
	if err != nil {
		return nil, err
	}
	var mailSender *mail.Sender
	if options.Mail.SMTP != "" {
		options.Mail.PublicURL = deps.PublicURL
		mailSender, err = mail.NewSender(options.Mail)
		if err != nil {
			return nil, err
		}
	}

	db := deps.DB
	publicURL := strings.TrimRight(deps.PublicURL, "/")
	transport := deps.Guard.NewTransport()
	store := &deliveryStore{db: db}
	subscriptions := subscription.NewStore(db)
	matcher := NewMatcher(subscriptions)
	scheduler := &deliveryScheduler{queue: deps.Queue, store: store, mailDelay: options.getFirstMailDelay()}
	notices := newNoticeWriter(store, scheduler)
	reader := newDeliveryReader(store, deps.Catalog)
	filter := &deliveryFilter{subscriptions: subscriptions, matcher: matcher, products: deps.Catalog}
	baseURL := &BaseURL{db: db, publicURL: publicURL}
	blocklist := NewBlocklist(db)
	unsubscriber := &Unsubscriber{
		db: db, publicURL: publicURL, subscriptions: subscriptions, blocklist: blocklist, composer: composer,
	}
	validator := subscription.Validator{
		Products:  deps.Catalog,
		CheckURL:  deps.Guard.CheckURL,
		Languages: composer.ListLanguages(),
		SendsMail: mailSender != nil,
	}
	mailWorker := &MailWorker{
		options:  options,
		db:       db,
		reader:   reader,
		filter:   filter,
		sender:   mailSender,
		renderer: &digestRenderer{db: db, publicURL: publicURL, composer: composer, unsubscriber: unsubscriber},
	}
	webhookWorker := &WebhookWorker{
		db:             db,
		store:          store,
		reader:         reader,
		filter:         filter,
		sender:         webhook.NewSender(transport, options.WebhookTimeout),
		largeBodyBytes: semaphore.NewWeighted(maxLargeBodyBytes),
	}
	return &Services{
		queue:             deps.Queue,
		SubscriptionStore: subscriptions,
		Registry:          subscription.NewRegistry(subscriptions, validator, deps.Queue, scheduler.enqueueIfPending),
		Blocklist:         blocklist,
		Unsubscriber:      unsubscriber,
		History:           &History{store: store, subscriptions: subscriptions, scheduler: scheduler},
		BaseURL:           baseURL,
		NotifyStep: &Step{
			db:       db,
			changes:  deps.Catalog,
			matcher:  matcher,
			reissues: newReissueFinder(store),
			sampler:  newAudienceSampler(subscriptions, baseURL),
			notices:  notices,
		},
		FanOut:           &FanOut{store: store, subscriptions: subscriptions, notices: notices},
		Dispatcher:       newDispatcher(store, subscriptions, reader, mailWorker, webhookWorker, deps.Log),
		Pruner:           newPruner(store, options.History, deps.Log),
		mailSender:       mailSender,
		webhookTransport: transport,
	}, nil
}

// SendsMail reports whether --smtp is set.
func (s *Services) SendsMail() bool { return s.mailSender != nil }

// Close closes the connections to mail servers and webhook endpoints. Stop the job workers first.
func (s *Services) Close() {
	s.webhookTransport.CloseIdleConnections()
	if s.mailSender != nil {
		s.mailSender.Close()
	}
}

package redisconn

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// newClient returns a client with retries disabled, because a retried SET NX would report failure to the caller that
// set the key. The deadline of Conn.Do overrides the library's longer timeouts. A minPoolSize of 0 keeps
// the pool size of rawURL, or the library's default.
func newClient(rawURL string, minPoolSize int) (redis.UniversalClient, error) {
	const dialTimeout = time.Second
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Opaque != "" {
		// The error of url.Parse is not wrapped, because it can contain the password.
		return nil, errors.New("not a valid URL; write it as redis://host:6379")
	}
	scheme, mode, _ := strings.Cut(parsed.Scheme, "+")
	parsed.Scheme = scheme
	switch {
	case mode == "sentinel" || parsed.Query().Has("master_name"):
		options, err := redis.ParseFailoverURL(parsed.String())
		if err != nil {
			return nil, err
		}
		if options.MasterName == "" {
			return nil, errors.New("a Sentinel URL needs ?master_name=NAME")
		}
		options.PoolSize = max(options.PoolSize, minPoolSize)
		options.MaxRetries = -1
		options.ContextTimeoutEnabled = true
		options.DialTimeout = dialTimeout
		return redis.NewFailoverClient(options), nil
	case mode == "cluster" || parsed.Query().Has("addr"):
		options, err := redis.ParseClusterURL(parsed.String())
		if err != nil {
			return nil, err
		}
		options.PoolSize = max(options.PoolSize, minPoolSize)
		options.MaxRetries = -1
		options.ContextTimeoutEnabled = true
		options.DialTimeout = dialTimeout
		return redis.NewClusterClient(options), nil
	case mode != "":
		return nil, errors.New("the scheme must be redis, rediss, redis+sentinel, redis+cluster or unix")
	}
	options, err := redis.ParseURL(parsed.String())
	if err != nil {
		return nil, err
	}
	options.PoolSize = max(options.PoolSize, minPoolSize)
	options.MaxRetries = -1
	options.ContextTimeoutEnabled = true
	options.DialTimeout = dialTimeout
	options.DialerRetries = 1
	return redis.NewClient(options), nil
}

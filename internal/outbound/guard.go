// Package outbound sends requests to user-supplied URLs, such as those of images and webhooks. It prevents
// server-side request forgery by blocking loopback, private and reserved addresses.
package outbound

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"aftersave/internal/validation"
)

// ErrAddressNotAllowed reports a destination that the flags of this process do not allow.
var ErrAddressNotAllowed = validation.New(validation.CodeAddressNotAllowed, nil)

// Options are the flags that allow non-public destinations.
type Options struct {
	AllowPrivateURLs bool     `name:"allow-private-urls" help:"Let image and webhook URLs reach loopback and private addresses."`
	AllowHost        []string `name:"allow-host" placeholder:"HOST|RANGE" help:"Let image and webhook URLs reach this private host name, address or CIDR range. Repeatable."`
}

// Guard decides which destinations may be dialled.
type Guard struct {
	allowPrivate    bool
	allowedNames    []string
	allowedPrefixes []netip.Prefix
}

// New returns a Guard that allows public addresses and the destinations in options.
func New(options Options) (*Guard, error) {
	guard := &Guard{allowPrivate: options.AllowPrivateURLs}
	for _, entry := range options.AllowHost {
		if err := guard.addAllowedHost(strings.TrimSpace(entry)); err != nil {
			return nil, err
		}
	}
	return guard, nil
}

// addAllowedHost adds entry, which is a CIDR range, an IP address or a host name. It ignores an empty entry.
func (g *Guard) addAllowedHost(entry string) error {
	if entry == "" {
		return nil
	}
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		g.allowedPrefixes = append(g.allowedPrefixes, prefix)
		return nil
	}
	if addr, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil {
		addr = addr.Unmap()
		g.allowedPrefixes = append(g.allowedPrefixes, netip.PrefixFrom(addr, addr.BitLen()))
		return nil
	}
	if strings.ContainsAny(entry, "/:*@ ") {
		return fmt.Errorf("--allow-host %q: expected a host name, an address or a range such as 10.0.0.0/24, "+
			"without scheme, port or wildcard", entry)
	}
	parsed, err := parseURL("http://" + entry)
	if err != nil {
		return fmt.Errorf("--allow-host %q: not a valid host name", entry)
	}
	g.allowedNames = append(g.allowedNames, normalizeHostName(parsed.Hostname()))
	return nil
}

// NewTransport returns a transport that checks the resolved address of every connection, so that neither a
// redirect nor a DNS response bypasses the guard. It uses no proxy, which would hide the destination.
func (g *Guard) NewTransport() *http.Transport {
	return &http.Transport{
		DialContext:            g.dialContext,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        time.Minute,
		TLSHandshakeTimeout:    10 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}
}

// CheckURL returns an error if rawURL is invalid, or is known without a DNS lookup to be blocked, so that a save
// can report it immediately. The request must still use Transport.
func (g *Guard) CheckURL(rawURL string) error {
	parsed, err := parseURL(rawURL)
	if err != nil {
		return err
	}
	host := normalizeHostName(strings.Trim(parsed.Hostname(), "[]"))
	if slices.Contains(g.allowedNames, host) {
		return nil
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return g.checkAddress(host, addr)
	}
	isLocalhost := host == "localhost" || strings.HasSuffix(host, ".localhost")
	if !isLocalhost || g.checkAddress(host, netip.IPv6Loopback()) == nil {
		return nil
	}
	return g.checkAddress(host, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}

func (g *Guard) dialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: 10 * time.Second}
	if !slices.Contains(g.allowedNames, normalizeHostName(host)) {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return g.checkAddress(host, target.Addr())
		}
	}
	return dialer.DialContext(ctx, network, address)
}

func (g *Guard) checkAddress(host string, addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	if slices.ContainsFunc(g.allowedPrefixes, func(prefix netip.Prefix) bool { return prefix.Contains(addr) }) {
		return nil
	}
	scope := classifyAddress(addr)
	if scope == scopePublic || scope == scopePrivate && g.allowPrivate {
		return nil
	}
	scopeName := "link-local or reserved"
	flags := "--allow-host " + host
	if scope == scopePrivate {
		scopeName = "loopback or private"
		flags += " or --allow-private-urls"
	}
	args := validation.Args{"Host": host, "Scope": scopeName, "Flags": flags}
	return validation.New(validation.CodeAddressNotAllowed, args)
}

func normalizeHostName(host string) string {
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

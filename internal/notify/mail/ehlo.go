package mail

import (
	"net"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

// chooseEHLOName returns the host of publicURL or else the domain of sender, whichever is a fully qualified
// domain name, or "" if neither is. The machine's host name is not used: in a container it resolves nowhere.
func chooseEHLOName(publicURL, sender string) string {
	var publicHost string
	parsed, err := url.Parse(publicURL)
	if err == nil {
		publicHost = parsed.Hostname()
	}
	senderDomain := sender[strings.LastIndexByte(sender, '@')+1:]
	for _, candidate := range []string{publicHost, senderDomain} {
		name, err := idna.Lookup.ToASCII(strings.TrimSuffix(candidate, "."))
		if err == nil && strings.Contains(name, ".") && net.ParseIP(name) == nil {
			return name
		}
	}
	return ""
}

// formatAddressLiteral returns the EHLO argument of a client that has no domain name (RFC 5321, section 4.1.3).
func formatAddressLiteral(local net.Addr) string {
	endpoint, _ := netip.ParseAddrPort(local.String()) // A TCP address always parses.
	address := endpoint.Addr().WithZone("")
	if address.Is6() {
		return "[IPv6:" + address.String() + "]"
	}
	return "[" + address.String() + "]"
}

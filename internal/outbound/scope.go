package outbound

import "net/netip"

type addressScope int

const (
	scopePublic addressScope = iota
	// scopePrivate contains the loopback and private addresses, which --allow-private-urls allows.
	scopePrivate
	// scopeReserved contains link-local and special-purpose addresses, including the metadata services that
	// return cloud credentials. Only --allow-host allows them.
	scopeReserved
)

// classifyAddress returns the scope of addr, which must have no zone and must not be IPv4-mapped.
func classifyAddress(addr netip.Addr) addressScope {
	switch {
	case isInAnyPrefix(addr, "64:ff9b::/96"):
		// A NAT64 gateway forwards to the IPv4 address in the last four bytes.
		return classifyAddress(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])))
	case isInAnyPrefix(addr, "fd00:ec2::/32", "100.100.100.200/32", "168.63.129.16/32"):
		// These are cloud metadata services outside the link-local range.
		return scopeReserved
	case addr.IsLoopback(), addr.IsPrivate(), isInAnyPrefix(addr, "100.64.0.0/10"):
		return scopePrivate
	case !addr.IsGlobalUnicast(),
		addr.Is6() && !isInAnyPrefix(addr, "2000::/3"),
		isInAnyPrefix(addr, "0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
			"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16"):
		return scopeReserved
	}
	return scopePublic
}

func isInAnyPrefix(addr netip.Addr, prefixes ...string) bool {
	for _, cidr := range prefixes {
		if netip.MustParsePrefix(cidr).Contains(addr) {
			return true
		}
	}
	return false
}

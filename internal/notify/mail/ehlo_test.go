package mail

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/notify/mailtest"
)

func TestEHLONameIsFullyQualified(t *testing.T) {
	for _, c := range []struct{ publicURL, from, expected string }{
		{"https://Catalog.Shop.example:8443/base", "news@shop.example", "catalog.shop.example"},
		{"https://bücher.example", "news@shop.example", "xn--bcher-kva.example"},
		{"http://localhost:8080", "news@shop.example", "shop.example"},
		{"http://192.0.2.1", "news@shop.example", "shop.example"},
		{"http://[::1]:8080", "news@localhost", "[127.0.0.1]"},
	} {
		server := mailtest.StartServer(t, mailtest.Config{})
		sender, err := NewSender(Options{
			SMTP: "smtp://" + server.Addr, Connections: 1, From: c.from, PublicURL: c.publicURL,
		})
		require.NoError(t, err)
		require.NoError(t, sendMail(t.Context(), sender, "ann@example.com"))
		sender.Close()
		require.Equal(t, c.expected, server.ListReceived()[0].EHLOName)
	}
	require.Equal(t, "[IPv6:2001:db8::1]", formatAddressLiteral(&net.TCPAddr{IP: net.ParseIP("2001:db8::1")}))
}

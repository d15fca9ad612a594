package outbound

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func newGuard(t *testing.T, options Options) *Guard {
	t.Helper()
	guard, err := New(options)
	require.NoError(t, err)
	return guard
}

// This test only classifies addresses and opens no connection.
func TestClassifyAddressReturnsItsScope(t *testing.T) {
	for expected, addresses := range map[addressScope]string{
		scopePublic: "93.184.216.34 172.32.0.1 100.128.0.1 2606:4700::1 64:ff9b::5db8:d822",
		scopePrivate: "127.0.0.1 127.9.9.9 ::1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd12::1 " +
			"64:ff9b::a00:1",
		scopeReserved: "0.0.0.0 0.1.2.3 :: 169.254.1.1 fe80::1 224.0.0.1 ff02::1 255.255.255.255 " +
			"240.0.0.1 198.18.0.1 ::7f00:1 2002:7f00:1:: 2001::1 fd00:ec2::1 64:ff9b:1::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			require.Equal(t, expected, classifyAddress(netip.MustParseAddr(address)), address)
		}
	}
}

func TestIPv4EmbeddedInIPv6HasTheSameResult(t *testing.T) {
	guard := newGuard(t, Options{})
	testenv.CheckProperty(t, 200, func(t *rapid.T) {
		addr := netip.AddrFrom4([4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address")))
		for _, prefix := range []string{"::ffff:", "64:ff9b::"} {
			embedded := netip.MustParseAddr(prefix + addr.String())
			require.Equal(t, guard.checkAddress("host", addr), guard.checkAddress("host", embedded))
		}
	})
}

func TestCheckURLRejectsInvalidAndNonPublicURLs(t *testing.T) {
	defaultGuard := newGuard(t, Options{})
	for _, rawURL := range []string{
		"", "shop.example/a.jpg", "ftp://shop.example/a", "file:///etc/hosts",
		"http://", "http://a b/", "http://[fe80::1%25eth0]/",
	} {
		require.ErrorContains(t, defaultGuard.CheckURL(rawURL), "http:// or https://", rawURL)
	}
	privateGuard := newGuard(t, Options{AllowPrivateURLs: true})
	for _, rawURL := range []string{
		"http://localhost/", "HTTP://LocalHost.:81/", "http://a.localhost/",
		"http://u:p@127.0.0.1/", "https://[::ffff:10.0.0.1]/",
	} {
		require.ErrorIs(t, defaultGuard.CheckURL(rawURL), ErrAddressNotAllowed, rawURL)
		require.ErrorContains(t, defaultGuard.CheckURL(rawURL), "--allow-private-urls")
		require.NoError(t, privateGuard.CheckURL(rawURL))
	}
	require.NoError(t, defaultGuard.CheckURL("https://shop.example/a.jpg"))
	require.ErrorIs(t, privateGuard.CheckURL("http://[fe80::1]/"), ErrAddressNotAllowed)

	prefixGuard := newGuard(t, Options{AllowHost: []string{"10.1.0.0/16"}})
	require.NoError(t, prefixGuard.CheckURL("http://10.1.2.3/"))
	require.ErrorIs(t, prefixGuard.CheckURL("http://10.2.2.3/"), ErrAddressNotAllowed)
}

func TestInvalidAllowHostErrorNamesTheFlag(t *testing.T) {
	for _, entry := range []string{"http://shop", "shop:8080", "10.0.0.0/33", "*.shop"} {
		_, err := New(Options{AllowHost: []string{entry}})
		require.ErrorContains(t, err, "--allow-host")
	}
}

func TestTransportChecksTheAddressOfEachConnection(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if location := r.URL.Query().Get("to"); location != "" {
			http.Redirect(w, r, location, http.StatusFound)
			return
		}
		requestCount.Add(1)
	}))
	defer server.Close()
	localhostURL := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	sendGet := func(options Options, rawURL string) error {
		client := http.Client{Transport: newGuard(t, options).NewTransport()}
		defer client.CloseIdleConnections()
		response, err := client.Get(rawURL)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	require.ErrorIs(t, sendGet(Options{}, server.URL), ErrAddressNotAllowed)
	require.ErrorIs(t, sendGet(Options{}, localhostURL), ErrAddressNotAllowed)
	redirectURL := localhostURL + "?to=" + server.URL
	require.ErrorIs(t, sendGet(Options{AllowHost: []string{"localhost"}}, redirectURL), ErrAddressNotAllowed)
	require.Zero(t, requestCount.Load())

	require.NoError(t, sendGet(Options{AllowPrivateURLs: true}, server.URL))
	require.NoError(t, sendGet(Options{AllowHost: []string{"LOCALHOST"}}, localhostURL))
	require.NoError(t, sendGet(Options{AllowHost: []string{"127.0.0.0/8"}}, localhostURL))
	require.EqualValues(t, 3, requestCount.Load())
}

package faults

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestReadOnlyServerIsNotReady(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	server := startPrivateMySQL(t)
	backend.MySQL = testenv.NewSchema(t, server.Addr)
	f := newFixture(t, backend)
	f.startServer()
	f.createProduct(buildProductBody(f.generateName()))
	f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/readyz", nil)

	require.NoError(t, testenv.ExecAsRoot(server.Addr, "SET GLOBAL read_only = ON"))
	f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodGet, "/readyz", nil)
	f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products",
		buildProductBody(f.generateName()))
	f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/healthz", nil)

	require.NoError(t, testenv.ExecAsRoot(server.Addr, "SET GLOBAL read_only = OFF"))
	f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/readyz", nil)
	f.createProduct(buildProductBody(f.generateName()))
	f.auditState()
}

func startPrivateMySQL(t *testing.T, flags ...string) *testenv.Server {
	server, err := testenv.StartMySQL(flags...)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// startTCPServer calls serve for each connection, and returns the listener's address.
func startTCPServer(t *testing.T, serve func(client net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

// forwardConnection relays client to address until either side closes.
func forwardConnection(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// copySchema loads a dump of the schema that sourceDSN names into the schema that targetDSN names.
func copySchema(t *testing.T, sourceDSN, targetDSN string) {
	listClientArguments := func(dsn string) []string {
		config, err := mysql.ParseDSN(dsn)
		require.NoError(t, err)
		host, port, _ := net.SplitHostPort(config.Addr)
		return []string{"--no-defaults", "--protocol=tcp", "--host", host, "--port", port, "--user=root", config.DBName}
	}
	dumpOptions := []string{"--single-transaction", "--hex-blob"}
	dump, err := exec.Command("mariadb-dump", append(listClientArguments(sourceDSN), dumpOptions...)...).Output()
	require.NoError(t, err)
	load := exec.Command("mariadb", listClientArguments(targetDSN)...)
	load.Stdin = bytes.NewReader(dump)
	output, err := load.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestOnlyAnotherServerAtAnotherAddressIsACopy(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	original, err := mysql.ParseDSN(backend.MySQL)
	require.NoError(t, err)
	buildDSN := func(address string) string { return "root@tcp(" + address + ")/" + original.DBName }
	isOutboundEnabled := func(address string) bool {
		db, _ := testenv.Backend{DataDirectory: backend.DataDirectory, MySQL: buildDSN(address)}.Open(t)
		enabled, err := db.IsOutboundEnabled(t.Context())
		require.NoError(t, err)
		require.Equal(t, enabled, db.Instance() == db.Identity(), "only the original uses the original's Redis keys")
		return enabled
	}
	var upstream atomic.Pointer[string]
	upstream.Store(&original.Addr)
	virtualAddress := startTCPServer(t, func(client net.Conn) { forwardConnection(client, *upstream.Load()) })
	require.True(t, isOutboundEnabled(original.Addr))
	require.True(t, isOutboundEnabled(virtualAddress), "a second address of the same server")

	standby := startPrivateMySQL(t)
	require.NoError(t, testenv.ExecAsRoot(standby.Addr, "CREATE DATABASE "+original.DBName))
	copySchema(t, backend.MySQL, buildDSN(standby.Addr))
	require.False(t, isOutboundEnabled(standby.Addr), "the same schema name on another server")

	copySchema(t, backend.MySQL, buildDSN(standby.Addr))
	upstream.Store(&standby.Addr)
	require.True(t, isOutboundEnabled(virtualAddress), "a failover behind the same address")
	require.True(t, isOutboundEnabled(standby.Addr), "a second address of the new primary")
}

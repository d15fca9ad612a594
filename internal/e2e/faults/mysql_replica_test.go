//go:build servers

package faults

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// splitReadsFromWrites sends each SELECT outside a transaction to the replica, and all else to the primary.
// The user must have no password, because its one login packet goes to both servers.
func splitReadsFromWrites(client net.Conn, primaryAddress, replicaAddress string) error {
	defer client.Close()
	primary, err := net.Dial("tcp", primaryAddress)
	if err != nil {
		return err
	}
	defer primary.Close()
	replica, err := net.Dial("tcp", replicaAddress)
	if err != nil {
		return err
	}
	defer replica.Close()
	go func() { _, _ = io.Copy(client, primary) }()

	if _, err := readPacket(replica); err != nil {
		return fmt.Errorf("read the replica's greeting: %w", err)
	}
	login, err := readPacket(client)
	if err != nil {
		return err
	}
	if _, err := login.WriteTo(io.MultiWriter(replica, primary)); err != nil {
		return err
	}
	if _, err := readPacket(replica); err != nil {
		return fmt.Errorf("read the replica's login response: %w", err)
	}
	go func() { _, _ = io.Copy(client, replica) }()

	inTransaction := false
	for {
		packet, err := readPacket(client)
		if err != nil {
			return err
		}
		query, _ := parseQuery(packet.Bytes())
		if strings.HasPrefix(query, "BEGIN") || strings.HasPrefix(query, "START") {
			inTransaction = true
		}
		target := primary
		if !inTransaction && strings.HasPrefix(query, "SELECT") {
			target = replica
		}
		if strings.HasSuffix(query, "COMMIT") || strings.HasSuffix(query, "ROLLBACK") {
			inTransaction = false
		}
		if _, err := packet.WriteTo(target); err != nil {
			return err
		}
	}
}

func TestJobsBehindAProxyWithADelayedReplica(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	primary := startPrivateMySQL(t, "--log-bin=binlog", "--server-id=1", "--binlog-format=ROW")
	replica := startPrivateMySQL(t, "--server-id=2")
	_, primaryPort, _ := net.SplitHostPort(primary.Addr)
	require.NoError(t, testenv.ExecAsRoot(replica.Addr,
		"CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_USER = 'root', MASTER_DELAY = 2, "+
			"MASTER_PORT = "+primaryPort,
		"START SLAVE"))
	require.NoError(t, testenv.ExecAsRoot(primary.Addr, "CREATE DATABASE aftersave"))
	testenv.WaitUntil(t, "the schema on the replica", func() bool {
		return testenv.ExecAsRoot(replica.Addr, "USE aftersave") == nil
	})
	proxyAddress := startTCPServer(t, func(client net.Conn) {
		_ = splitReadsFromWrites(client, primary.Addr, replica.Addr)
	})
	proxyDSN := "root@tcp(" + proxyAddress + ")/aftersave"

	plainClient := sqlx.MustOpen("mysql", proxyDSN)
	t.Cleanup(func() { _ = plainClient.Close() })
	var serverID int
	require.NoError(t, plainClient.Get(&serverID, "SELECT @@server_id"))
	require.Equal(t, 2, serverID, "a plain SELECT reaches the replica")

	backend.MySQL = "root@tcp(" + primary.Addr + ")/aftersave"
	f := newFixture(t, backend)
	f.startServer("--mysql", proxyDSN)
	f.runUnderLoad(func(*workload) {
		for range 20 {
			id := f.createProduct(apptest.BuildProductForm(f.generateName(), f.photo))
			f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, apptest.BuildProductPath(id), nil)
		}
	})
}

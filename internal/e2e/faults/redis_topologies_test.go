//go:build servers

package faults

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	primary := startRedis(t, "repl-diskless-sync-delay 0")
	replica := startRedis(t, "replicaof "+primary.formatHostAndPort())
	replica.waitForReply(t, "master_link_status:up", "INFO", "replication")
	sentinel := startRedis(t, "sentinel monitor shop "+primary.formatHostAndPort()+" 1\n"+
		"sentinel down-after-milliseconds shop 2000\nsentinel failover-timeout shop 5000", "--sentinel")
	sentinel.waitForReply(t, "master-link-status:ok", "SENTINEL", "REPLICAS", "shop")
	backend.Redis = "redis+sentinel://" + sentinel.Addr + "?master_name=shop"

	f := newFixture(t, backend)
	f.startServer(noWorkers)
	f.startWorker()
	f.runUnderLoad(func(*workload) {
		primary.Kill()
		replica.waitForReply(t, "role:master", "INFO", "replication")
		f.waitForRedisTraffic(replica)
	})

	// Fail back manually, with the workers idle and the current primary still running.
	require.NoError(t, primary.Start())
	primary.waitForReply(t, "master_link_status:up", "INFO", "replication")
	sentinel.waitForReply(t, "OK", "SENTINEL", "FAILOVER", "shop")
	f.waitForRedisTraffic(primary)
	f.runUnderLoad(func(*workload) {})
	require.Zero(t, f.retryCount.Load())
}

func TestClusterNodeRestartAndResharding(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	nodes := startCluster(t)
	backend.Redis = "redis+cluster://" + nodes[0].Addr + "?addr=" + nodes[1].Addr + "&addr=" + nodes[2].Addr
	f := newFixture(t, backend)
	f.startServer(noWorkers)
	f.startWorker()
	slot := nodes[0].client.ClusterKeySlot(t.Context(), f.buildRedisKey(readyKey)).Val()
	owner := nodes[slot/slotsPerNode]
	successor := nodes[(slot/slotsPerNode+1)%3]

	f.runUnderLoad(func(load *workload) {
		f.waitForRedisTraffic(owner)
		owner.Kill()
		load.waitForWrites()
		require.NoError(t, owner.Start())
		f.waitForRedisTraffic(owner)
	})
	f.runUnderLoad(func(*workload) {
		moveSlot(t, slot, owner, successor, nodes)
		f.waitForRedisTraffic(successor)
	})
	require.Zero(t, f.retryCount.Load())
}

// waitForRedisTraffic waits until idle workers block on r and the API publishes jobs through it.
func (f *fixture) waitForRedisTraffic(r privateRedis) {
	f.t.Helper()
	r.waitForReply(f.t, "flags=b", "CLIENT", "LIST")
	require.NoError(f.t, r.client.ConfigResetStat(f.t.Context()).Err())
	f.waitForRedis()
	f.getClient().WaitUntilProcessed(f.createProduct(buildProductBody(f.generateName())))
	r.waitForReply(f.t, "cmdstat_zadd", "INFO", "commandstats")
	r.waitForReply(f.t, "flags=b", "CLIENT", "LIST")
}

// slotsPerNode is a third of a cluster's 16384 slots, rounded up.
const slotsPerNode = 5462

func startCluster(t *testing.T) (nodes []privateRedis) {
	for i := range 3 {
		bus, err := testenv.FindFreeAddress()
		require.NoError(t, err)
		_, busPort, _ := net.SplitHostPort(bus)
		node := startRedis(t, "cluster-enabled yes\ncluster-port "+busPort)
		node.waitForReply(t, "OK", "CLUSTER", "SET-CONFIG-EPOCH", i+1)
		node.waitForReply(t, "OK", "CLUSTER", "ADDSLOTSRANGE", i*slotsPerNode, min((i+1)*slotsPerNode, 16384)-1)
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, earlier := range nodes {
			earlier.waitForReply(t, "OK", "CLUSTER", "MEET", host, port, busPort)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.waitForReply(t, "cluster_state:ok", "CLUSTER", "INFO")
	}
	return nodes
}

// moveSlot reshards one slot while it is in use.
func moveSlot(t *testing.T, slot int64, from, to privateRedis, nodes []privateRedis) {
	ctx := t.Context()
	fromID := from.client.ClusterMyID(ctx).Val()
	toID := to.client.ClusterMyID(ctx).Val()
	to.waitForReply(t, "OK", "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID)
	from.waitForReply(t, "OK", "CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	host, port, _ := net.SplitHostPort(to.Addr)
	for _, key := range from.client.ClusterGetKeysInSlot(ctx, int(slot), 100).Val() {
		require.NoError(t, from.client.Do(ctx, "MIGRATE", host, port, key, 0, 10_000, "REPLACE").Err())
	}
	for _, node := range slices.Concat([]privateRedis{to, from}, nodes) {
		node.waitForReply(t, "OK", "CLUSTER", "SETSLOT", slot, "NODE", toID)
	}
}

func (r privateRedis) formatHostAndPort() string { return strings.Replace(r.Addr, ":", " ", 1) }

// waitForReply repeats command until its reply contains expected.
func (r privateRedis) waitForReply(t testing.TB, expected string, command ...any) {
	t.Helper()
	testenv.WaitUntil(t, fmt.Sprint(command, " to answer ", expected), func() bool {
		return strings.Contains(fmt.Sprint(r.client.Do(t.Context(), command...).Val()), expected)
	})
}

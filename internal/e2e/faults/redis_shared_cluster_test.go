//go:build servers

package faults

import (
	"testing"

	"aftersave/internal/redisconn"
	"aftersave/internal/testenv"
)

// Only the node that holds the installation's slot has a limit, so the memory of any other node would mislead.
func TestSuggestionsEvictNoKeyOnCluster(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	nodes := startCluster(t)
	for _, node := range nodes {
		node.createDocumentedUser(t, "+cluster|slots", "+cluster|shards", "+command", "+asking")
	}
	backend.Redis = "redis+cluster://aftersave:PASSWORD@" + nodes[0].Addr
	f := newFixture(t, backend)
	f.startServer()
	owner := nodes[nodes[0].client.ClusterKeySlot(t.Context(), f.buildRedisKey(readyKey)).Val()/slotsPerNode]
	owner.addSessions(t, "session:{"+f.getDB().Instance()+"}:")

	f.importLongNames()
	f.waitForSuggestion()
	f.waitForRestriction(redisconn.ReasonMemory)
	owner.requireNoEviction(t)
	for _, node := range nodes {
		node.requireNoDeniedCommand(t)
	}
}

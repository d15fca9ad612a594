package extensions_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/testenv"
)

func TestOutboxStartsJobsAndTheFirstLoadCallsNoStep(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	endpoint := startShopEndpoint(t)
	shop := shoptest.New(t, backend, shoptest.ItemSchema)
	shop.InsertItems(3)
	pipeline := endpoint.writePipeline(purgeAndFeed + orderJob)
	server := apptest.StartServer(t, backend, pipeline, "--source-view", shop.View)
	shop.WaitUntilSynced(server.Client)
	server.WaitUntilIdle()
	assert.Empty(t, endpoint.listCalls("feed"))

	shop.Run("UPDATE item SET name = 'Renamed' WHERE external_id = 2")
	shop.Run("INSERT INTO " + shop.GetTable("outbox") + ` (kind, record_key, data, notify) VALUES
		(NULL, '2', NULL, 0), ('order.paid', '7', '{"n":1}', 1), ('order.lost', '7', '{"n":2}', 1),
		('order.paid', '7', '{"n":', 1), ('order.paid', '7', NULL, 1)`)
	assert.Equal(t, []string{"name"}, endpoint.waitForCalls("feed", 1)[0].Changed)
	assert.Equal(t, []string{`{"n":1}`, "null"}, listData(endpoint.waitForCalls("mail", 2)))
	status := string(server.ExpectStatus(200, "GET", "/source", nil).Body)
	assert.Contains(t, status, "its jobs are order.paid")
	assert.Contains(t, status, "is not valid JSON")
}

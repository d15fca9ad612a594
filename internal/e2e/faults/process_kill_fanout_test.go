package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
)

func TestFanOutResumesAfterKill(t *testing.T) {
	t.Parallel()
	const subscriberCount = 20_000
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		flags := []string{
			shortLease,
			"--smtp=smtp://" + mailtest.StartServer(t, mailtest.Config{}).Addr,
			"--mail-from=news@shop.example",
			"--public-url=https://shop.example",
		}
		target := startBinary(t, apptest.BuildArguments("serve", backend, flags...)).waitForListener()
		var file strings.Builder
		file.WriteString("email\n")
		for i := range subscriberCount {
			fmt.Fprintf(&file, "shopper%d@example.com\n", i)
		}
		require.Zero(t, apptest.RunCommand(t, file.String(), "subscriptions", "import", "-", "--server", target.URL,
			"--token", target.Token).Status)
		target.MustRunCommand("jobs", "pause", notify.DeliverKind)
		db, _ := backend.Open(t)
		count := func(what string) (rows int) {
			require.NoError(t, db.GetContext(t.Context(), &rows, "SELECT "+what))
			return rows
		}
		const recorded = "COUNT(*) FROM aftersave_deliveries"

		target.CreateProduct(apptest.JSON{"name": "Console"})
		testenv.WaitUntil(t, "the first chunk", func() bool { return count(recorded) > 0 })
		target.Kill()
		require.Less(t, count(recorded), subscriberCount, "the fan-out ended before the kill")

		startBinary(t, apptest.BuildArguments("work", backend, flags...))
		testenv.WaitUntil(t, "the fan-out's end", func() bool {
			return count("COUNT(*) FROM aftersave_jobs WHERE kind = 'notify.fanout'") == 0
		})
		require.Equal(t, subscriberCount, count(recorded))
		require.Equal(t, subscriberCount, count("COUNT(DISTINCT recipient_id) FROM aftersave_deliveries"))
		// Enqueuing a recipient's job twice would increment its generation.
		require.Equal(t, subscriberCount,
			count("COUNT(*) FROM aftersave_jobs WHERE kind = 'notify.deliver' AND generation = 1"))
	})
}

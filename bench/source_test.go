package bench_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/source"
	"aftersave/internal/testenv"
)

// variantSchema has four variants for each product. The photo subquery runs for each row, and finds none.
const variantSchema = `
	CREATE TABLE category (id INT PRIMARY KEY, path VARCHAR(99));
	CREATE TABLE product (id INT PRIMARY KEY, category_id INT, title VARCHAR(99), description TEXT, shown CHAR(1));
	CREATE TABLE variant (
		id INT PRIMARY KEY, product_id INT, size VARCHAR(9), price DECIMAL(10, 2), stock INT, KEY (product_id)
	);
	CREATE TABLE photo (id INT PRIMARY KEY, product_id INT, path VARCHAR(99), sort INT, KEY (product_id));
	CREATE VIEW catalog AS SELECT v.id AS external_id, p.id AS group_id, p.title AS group_name,
		CONCAT(p.title, ' - ', v.size) AS name, p.description, v.price, v.stock, c.path AS category,
		IF(p.shown = 'Y', 'published', 'draft') AS status,
		(SELECT JSON_ARRAYAGG(JSON_OBJECT('path', path, 'position', sort))
			FROM photo WHERE product_id = p.id) AS image_files
	FROM variant v JOIN product p ON p.id = v.product_id LEFT JOIN category c ON c.id = p.category_id`

// sourceBenchmark is a shop with rowCount variants, and a server that follows it.
type sourceBenchmark struct {
	*testing.B
	shop     *shoptest.Shop
	server   *apptest.Process
	rowCount int
	results  table
}

// BenchmarkSource prints a table of the source view's figures, with default flags and $SOURCE_ROWS rows.
// $AFTERSAVE_TEST_BINARY names a binary to use in place of a new build.
func BenchmarkSource(b *testing.B) {
	binary := os.Getenv("AFTERSAVE_TEST_BINARY")
	if binary == "" {
		binary = apptest.BuildBinary(b)
	}
	rowCount, err := strconv.Atoi(cmp.Or(os.Getenv("SOURCE_ROWS"), "300000"))
	require.NoError(b, err)
	backend := testenv.NewMySQLBackend(b)
	s := &sourceBenchmark{B: b, shop: shoptest.New(b, backend, variantSchema), rowCount: rowCount}
	s.results.columns = []string{fmt.Sprint(rowCount, " rows")}
	s.insertVariants()

	// The job lines go to a file, so that this process does not compete for the cores.
	address, err := testenv.FindFreeAddress()
	require.NoError(b, err)
	args := apptest.BuildArguments("serve", backend, "--listen", address, "--source-view", s.shop.View)
	command := exec.Command("sh", append([]string{"-c", `exec "$@" > "$LOG_FILE"`, "sh", binary}, args...)...)
	command.Env = append(os.Environ(), "LOG_FILE="+filepath.Join(b.TempDir(), "log"))
	s.server = apptest.StartProcess(b, command)
	s.server.Client = apptest.NewClient(b, "http://"+address)

	s.measureFirstLoad()
	s.measureReconcile()
	s.measureIdle()
	s.measureLatency()
	s.measureThroughput()
	fmt.Printf("\n%s\n%s\n", b.Name(), &s.results)
}

func (s *sourceBenchmark) insertVariants() {
	s.shop.Run("INSERT INTO category SELECT n, CONCAT('Room ', n % 10, ' > Shelf ', n) FROM " +
		shoptest.BuildSequence(200))
	s.shop.Run(`INSERT INTO product SELECT n, 1 + n % 200,
		CONCAT(ELT(1 + n % 5, 'Cotton', 'Linen', 'Wool', 'Denim', 'Silk'),
			ELT(1 + n % 3, ' shirt ', ' coat ', ' dress '), n),
		'Cut for an easy fit, with a soft finish and flat seams. Wash it cold, and dry it flat.', 'Y'
		FROM ` + shoptest.BuildSequence(s.rowCount/4))
	s.shop.Run(`INSERT INTO variant SELECT 4 * (id - 1) + n, id, ELT(n, 'S', 'M', 'L', 'XL'), 10 + id % 90, 5
		FROM product, ` + shoptest.BuildSequence(4) + ` ORDER BY 1; ANALYZE TABLE category, product, variant`)
}

// waitForQuery polls at interval until query, in which $table names one of aftersave's tables, returns true.
func (s *sourceBenchmark) waitForQuery(interval time.Duration, table, query string, args ...any) {
	query = strings.ReplaceAll(query, "$table", s.shop.GetTable(table))
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(interval) {
		var isTrue bool
		require.NoError(s, s.shop.Get(&isTrue, query, args...))
		if isTrue {
			return
		}
	}
	s.Fatalf("timed out waiting for %s", query)
}

func (s *sourceBenchmark) waitUntilProcessed() {
	const query = "SELECT NOT EXISTS (SELECT 1 FROM $table WHERE kind = 'product.postprocess')"
	s.waitForQuery(250*time.Millisecond, "jobs", query)
}

func (s *sourceBenchmark) measureFirstLoad() {
	startTime := time.Now()
	s.waitForQuery(50*time.Millisecond, "source_state", `SELECT state LIKE '%"loaded":true%' FROM $table`)
	s.results.addCell("first load, saved, s", time.Since(startTime).Seconds())
	s.waitUntilProcessed()
	s.results.addCell("first load, searchable, s", time.Since(startTime).Seconds())
	require.EqualValues(s, s.rowCount, s.getLastReconcile().Created)
	s.server.WaitUntilIdle()
}

func (s *sourceBenchmark) getLastReconcile() *source.Reconcile {
	return apptest.GetJSON[source.Status](s.server.Client, "/source").LastReconcile
}

// measureReconcile reports the median of three runs, and the highest memory in any.
func (s *sourceBenchmark) measureReconcile() {
	residentMB := s.server.ReadUsage().ResidentMB
	peakMB := residentMB
	readRevision := func() (revision int64) {
		require.NoError(s, s.shop.Get(&revision, "SELECT revision FROM "+s.shop.GetTable("source_state")))
		return revision
	}
	firstRevision := readRevision()
	seconds := make([]float64, 3)
	for run := range seconds {
		s.server.MustRunCommand("source", "reconcile", "--no-wait")
		for s.getLastReconcile().Request <= int64(run) {
			peakMB = max(peakMB, s.server.ReadUsage().ResidentMB)
			time.Sleep(100 * time.Millisecond)
		}
		last := s.getLastReconcile()
		require.EqualValues(s, s.rowCount, last.Unchanged)
		seconds[run] = last.FinishedAt.Sub(last.StartedAt).Seconds()
	}
	slices.Sort(seconds)
	s.results.addCell("unchanged reconcile, s", seconds[1])
	s.results.addCell("its growth in resident memory, MB", peakMB-residentMB)
	s.results.addCell("its commits, all of its position", float64(readRevision()-firstRevision)/float64(len(seconds)))
}

func (s *sourceBenchmark) measureIdle() {
	const idleDuration = 10 * time.Second
	s.server.WaitUntilIdle()
	cpu := s.server.ReadUsage().CPU
	time.Sleep(idleDuration)
	s.results.addCell("idle, % of a core", 100*(s.server.ReadUsage().CPU-cpu).Seconds()/idleDuration.Seconds())
}

func (s *sourceBenchmark) measureLatency() {
	milliseconds := make([]float64, 100)
	for i := range milliseconds {
		// A random pause puts the commits at every phase of the poll.
		time.Sleep(20*time.Millisecond + rand.N(85*time.Millisecond))
		key := strconv.Itoa(1 + rand.N(s.rowCount))
		stock := 100 + i
		s.shop.Run(`BEGIN; UPDATE variant SET stock = ? WHERE id = ?;
			INSERT INTO $outbox (record_key) VALUES (?); COMMIT`, stock, key, key)
		milliseconds[i] = toMilliseconds(measureDuration(func() {
			const query = "SELECT stock = ? FROM $table WHERE external_id = ?"
			s.waitForQuery(time.Millisecond, "products", query, stock, key)
		}))
	}
	slices.Sort(milliseconds)
	s.results.addCell("shop's commit to saved product, p50, ms", milliseconds[len(milliseconds)/2])
	s.results.addCell("shop's commit to saved product, p90, ms", milliseconds[len(milliseconds)*9/10])
}

// measureThroughput commits a backlog in which every row changes a different product.
func (s *sourceBenchmark) measureThroughput() {
	changedCount := min(s.rowCount, 50_000)
	s.shop.Run(`BEGIN; UPDATE variant SET price = price + 1 WHERE id <= ?;
		INSERT INTO $outbox (record_key) SELECT id FROM variant WHERE id <= ?; COMMIT`, changedCount, changedCount)
	startTime := time.Now()
	s.waitForQuery(50*time.Millisecond, "outbox", "SELECT MAX(id) IS NULL FROM $table")
	s.results.addCell("outbox rows saved a second", float64(changedCount)/time.Since(startTime).Seconds())
	s.waitUntilProcessed()
	s.results.addCell("outbox rows processed a second", float64(changedCount)/time.Since(startTime).Seconds())
}

package bench_test

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// seedCount is the number of products that are saved through the API. The others are SQL copies of them.
const seedCount = 1000

func readCatalogSizes(b *testing.B) (sizes []int) {
	for text := range strings.SplitSeq(cmp.Or(os.Getenv("SIZES"), "1000,100000,1000000"), ",") {
		size, err := strconv.Atoi(text)
		require.NoError(b, err)
		sizes = append(sizes, size)
	}
	return sizes
}

func buildCategoryPath(i int) string { return fmt.Sprintf("Room %d > Shelf %d", i%10, i%200) }

func buildProductBody(i int) apptest.JSON {
	materials := strings.Fields("oak walnut linen brass wool glass steel clay cork bamboo marble")
	productTypes := strings.Fields("lamp stool throw bowl mirror clock rug vase shelf tray basket kettle bench")
	material := materials[i%len(materials)]
	productType := productTypes[i%len(productTypes)]
	fields := apptest.JSON{
		"name":     fmt.Sprintf("%s %s %d", material, productType, i%97),
		"sku":      fmt.Sprint("S-", i*7919%10007),
		"price":    fmt.Sprintf("%d.90", i*31%500),
		"category": buildCategoryPath(i),
		"tags":     []string{material},
		"description": fmt.Sprintf("A %s of solid %s, finished by hand and made to last. "+
			"It wipes clean with a damp cloth.", productType, material),
	}
	if i%47 == 0 {
		fields["status"] = "draft"
	}
	return fields
}

func seedCatalog(client *apptest.Client) {
	for i := range seedCount {
		fields := buildProductBody(i)
		fields["external_id"] = fmt.Sprint("seed-", i)
		client.CreateProduct(fields)
	}
	client.WaitUntilIdle()
}

// growCatalog copies product rows in SQL, with new names and prices, until there are size rows. This is much faster
// than the API. The caller rebuilds search and counts.
func growCatalog(b *testing.B, backend testenv.Backend, size int) {
	db, _ := backend.Open(b)
	const copied = "version, description, stock, category_id, tags, published, announced, attributes, " +
		"image_count, created_at, updated_at"
	for {
		var rowCount int
		require.NoError(b, db.Get(&rowCount, "SELECT COUNT(*) FROM aftersave_products"))
		if rowCount >= size {
			return
		}
		require.NoError(b, db.Write(b.Context(), func(tx *database.Tx) error {
			units := fmt.Sprintf("((id * 7919 + %d) %% 500)", rowCount)
			return tx.ExecDeferred(b.Context(), fmt.Sprintf(`
				INSERT INTO aftersave_products (name, sku, price, price_order, %[1]s)
				SELECT CONCAT(SUBSTR(name, 1, 18), ' m', (id * 31 + %[2]d) %% 9973),
					CONCAT('S-', (id * 7919 + %[2]d) %% 1000003), %[3]s, %[3]s * 10000, %[1]s
				FROM aftersave_products ORDER BY id LIMIT %[4]d`, copied, rowCount, units, min(size-rowCount, 40_000)))
		}))
	}
}

// moveToFirstCategory moves the copies with ids up to count into one category, so that it has a contiguous id range, as
// after an import.
func moveToFirstCategory(b *testing.B, backend testenv.Backend, count int) {
	db, _ := backend.Open(b)
	require.NoError(b, db.Write(b.Context(), func(tx *database.Tx) error {
		return tx.ExecDeferred(b.Context(), `
			UPDATE aftersave_products SET category_id = (SELECT id FROM aftersave_categories WHERE path = ?)
			WHERE id > ? AND id <= ?`, buildCategoryPath(0), seedCount, count)
	}))
}

package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/source"
	"aftersave/internal/validation"
)

func mapRejectionCodes(rows []source.RejectedRow) map[string]validation.Code {
	codes := map[string]validation.Code{}
	for _, row := range rows {
		codes[row.Key] = row.Errors[0].Code
	}
	return codes
}

func TestBadRowsAreRejectedAloneAndRetriedWhenTheyChange(t *testing.T) {
	f := newSourceFixture(t, `
		CREATE TABLE item (id VARCHAR(20), name VARCHAR(300), price VARCHAR(20), files TEXT, KEY (id));
		CREATE TABLE label (id VARCHAR(20), text VARCHAR(20));
		CREATE VIEW catalog AS SELECT id AS external_id, name, price, files AS image_files,
			(SELECT text FROM label WHERE label.id = item.id) AS sku FROM item;
		INSERT INTO label VALUES ('two-labels', 'a'), ('two-labels', 'b');
		INSERT INTO item VALUES ('good', 'Mug', '5', NULL), ('no-name', NULL, '5', NULL), ('price', 'Mug', 'ask', NULL),
			('missing', 'Mug', '5', 'late.jpg'), ('parent', 'Mug', '5', '../secret.jpg'),
			('absolute', 'Mug', '5', '/secret.jpg'), ('link', 'Mug', '5', 'link.jpg'), ('pipe', 'Mug', '5', 'pipe.jpg'),
			('truncated', 'Mug', '5', '["a.jpg", "b.j'), ('member', 'Mug', '5', '[{"file": "a.jpg"}]'),
			('twice', 'Mug', '5', NULL), ('twice', 'Cup', '5', NULL), ('two-labels', 'Mug', '5', NULL),
			(' padded', 'Mug', '5', NULL), ('', 'Mug', '5', NULL)`)
	f.writePhoto("../secret.jpg", 40)
	require.NoError(t, os.Symlink("../secret.jpg", filepath.Join(f.imageDirectory, "link.jpg")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(f.imageDirectory, "pipe.jpg"), 0o600))
	expected := map[string]validation.Code{
		"no-name":    validation.CodeRequired,
		"price":      validation.CodeInvalidPrice,
		"missing":    validation.CodeImagePathNotFound,
		"parent":     validation.CodeImagePathOutside,
		"absolute":   validation.CodeImagePathOutside,
		"link":       validation.CodeImagePathOutside,
		"pipe":       validation.CodeImagePathNotFile,
		"truncated":  validation.CodeSourceJSONTruncated,
		"member":     validation.CodeSourceImageList,
		"twice":      validation.CodeSourceKeyDuplicate,
		"two-labels": validation.CodeSourceRowUnreadable,
		" padded":    validation.CodeSourceKeyPadded,
		"":           validation.CodeRequired,
	}
	assert.Equal(t, expected, mapRejectionCodes(f.startAndLoad().Rejected))
	assert.Equal(t, []string{"Mug"}, getItemNames(f.Client, "/products"))
	validated := f.ExpectStatus(http.StatusOK, http.MethodPost, "/source/validate", nil)
	report := apptest.DecodeJSON[source.Report](t, validated)
	assert.Equal(t, expected, mapRejectionCodes(report.Rejected))
	assert.Contains(t, f.scrapeMetrics(), "aftersave_source_rejected_rows 13\n")

	firstPage := apptest.GetJSON[source.Status](f.Client, "/source?limit=10")
	secondPage := apptest.GetJSON[source.Status](f.Client, "/source?limit=10&cursor="+*firstPage.NextCursor)
	assert.Equal(t, expected, mapRejectionCodes(append(firstPage.Rejected, secondPage.Rejected...)))
	assert.Nil(t, secondPage.NextCursor)

	status := f.syncChange(`UPDATE item SET name = 'Named' WHERE id = 'no-name'; DELETE FROM item WHERE id = 'price';
		UPDATE item SET price = '-1' WHERE id = 'good'`, "no-name", "price", "good", "two-labels")
	delete(expected, "no-name")
	delete(expected, "price")
	expected["good"] = validation.CodeNegativePrice
	assert.Equal(t, expected, mapRejectionCodes(status.Rejected))
	assert.Equal(t, "Named", f.getProcessedProduct("no-name").Name)
	assert.Equal(t, "5", *f.getProduct("good").Price, "a rejected row leaves its product as it was")

	// A reconcile needs no outbox row to find a late file, a row that is gone, and one that is as it was before.
	f.writePhoto("late.jpg", 40)
	f.shop.Run("DELETE FROM item WHERE id = 'twice'; UPDATE item SET price = '5' WHERE id = 'good'")
	f.MustRunCommand("source", "reconcile")
	delete(expected, "missing")
	delete(expected, "twice")
	delete(expected, "good")
	assert.Equal(t, expected, mapRejectionCodes(f.getStatus().Rejected))
}

func TestOutboxRowsThatCannotBeProcessedAreKeptAndListed(t *testing.T) {
	f := newSourceFixture(t, photoSchema)
	f.startAndLoad()
	status := f.syncChange(`INSERT INTO catalog VALUES ('1', 'Mug', 1, NULL);
		INSERT INTO $outbox (kind, record_key, group_key, data) VALUES
			('order.paid', '1042', NULL, '{"total": 5}'), (NULL, '1', NULL, '{}'), (NULL, NULL, '7', NULL),
			(NULL, NULL, NULL, NULL)`, "1")
	require.Len(t, status.RejectedOutboxRows, 3)
	for i, expected := range []string{`"order.paid" is unknown`, "has data but no kind", "no column group_id"} {
		assert.Contains(t, status.RejectedOutboxRows[i].Error, expected)
	}
	assert.Equal(t, "Mug", f.getProduct("1").Name)
}

func TestLegacyColumnTypesAndCharacterSets(t *testing.T) {
	for charset, word := range map[string]string{"euckr": "머그잔", "latin1": "Café"} {
		t.Run(charset, func(t *testing.T) {
			f := newSourceFixture(t, strings.NewReplacer("CHARSET_NAME", charset, "WORD", word).Replace(`
				CREATE TABLE item (
					code VARCHAR(20) PRIMARY KEY, family VARCHAR(20), title VARCHAR(99), cost FLOAT,
					quantity DECIMAL(8, 2), shown CHAR(1), preorder BIT(1), added DATETIME, KEY (family)
				) CHARSET CHARSET_NAME;
				CREATE TABLE photo (code VARCHAR(20), path VARCHAR(99), KEY (code)) CHARSET CHARSET_NAME;
				CREATE VIEW catalog AS SELECT code AS External_ID, family AS group_id, title AS NAME, cost AS price,
					cost * 3e0 AS compare_at_price, quantity AS stock, shown AS status, preorder AS backorder,
					added AS created_at, CONCAT('[Sale] ', title) AS tags, JSON_OBJECT('Size', title) AS options,
					(SELECT JSON_ARRAYAGG(JSON_OBJECT('path', path))
						FROM photo WHERE photo.code = item.code) AS image_files
				FROM item;
				INSERT INTO item VALUES ('WORD', 'WORD', 'WORD', 19.99, 3, 'Y', 1, FROM_UNIXTIME(1500000000)),
					('ab', 'WORD', 'Plain', 1234567, 0, 'N', 0, '0000-00-00 00:00:00');
				INSERT INTO photo VALUES ('WORD', 'WORD.jpg')`))
			f.writePhoto(word+".jpg", 40)
			require.Empty(t, f.startAndLoad().Rejected)
			assert.Contains(t, f.MustRunCommand("source", "validate"), "No problem found")

			first := apptest.GetJSON[apptest.JSON](f.Client, buildExternalPath(word))
			assert.Subset(t, first, apptest.JSON{
				"name": word, "group_id": word, "price": "19.99", "compare_at_price": "59.97", "stock": 3.0,
				"status": "published", "backorder": true, "created_at": "2017-07-14T02:40:00Z",
				"tags": []any{"[Sale] " + word}, "options": map[string]any{"Size": word},
			})
			assert.Len(t, first["images"], 1)
			second := apptest.GetJSON[apptest.JSON](f.Client, buildExternalPath("ab"))
			assert.Subset(t, second, apptest.JSON{"price": "1234567", "status": "draft", "backorder": false})
			assert.Greater(t, second["created_at"], "2020", "a zero date sets nothing")

			// The character set lacks the emoji, and the collation ignores case.
			f.syncChange("UPDATE item SET quantity = 8", word, "😀", "AB")
			assert.EqualValues(t, 8, *f.getProduct(word).Stock)
			assert.EqualValues(t, 8, *f.getProduct("ab").Stock)
			f.requireNoProduct("AB")

			f.shop.CreateTriggers("item:code", "item:family:group")
			f.syncChange("SET @aftersave_actor = '" + word + "'; UPDATE item SET code = 'AB' WHERE code = 'ab'; " +
				"UPDATE item SET quantity = 9")
			f.requireNoProduct("ab")
			assert.EqualValues(t, 9, *f.getProduct("AB").Stock)
			assert.Equal(t, word, f.readLastActor(word))
		})
	}
}

func TestLongAggregatesAndLargeRowsAreReadWhole(t *testing.T) {
	f := newSourceFixture(t, `
		CREATE TABLE item (id INT PRIMARY KEY);
		CREATE TABLE paragraph (id INT, text MEDIUMTEXT, KEY (id));
		CREATE VIEW catalog AS SELECT id AS external_id, 'Book' AS name, 'draft' AS status,
			(SELECT GROUP_CONCAT(text SEPARATOR '') FROM paragraph WHERE paragraph.id = item.id) AS description
		FROM item;
		INSERT INTO item VALUES (1), (2), (3);
		INSERT INTO paragraph VALUES (1, REPEAT('a', 2000)), (1, 'end'),
			(2, REPEAT('b', 9000000)), (3, REPEAT('c', 9000000))`)
	status := f.startAndLoad()
	assert.Equal(t, strings.Repeat("a", 2000)+"end", f.getProduct("1").Description)
	tooLong := validation.CodeProductTextTooLong
	assert.Equal(t, map[string]validation.Code{"2": tooLong, "3": tooLong}, mapRejectionCodes(status.Rejected))
	assert.Contains(t, f.RunCommand("source", "validate").Out, "the server truncated a GROUP_CONCAT")
}

func TestValidateReportsEachMistakeBeforeAServerRuns(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(300)
	runValidate := func() apptest.Output {
		args := append([]string{"source", "validate", "--mysql", f.shop.Backend.MySQL}, f.listFlags()...)
		return apptest.RunCommand(t, "", append(args, "--data", f.shop.Backend.DataDirectory)...)
	}
	output := runValidate()
	assert.Zero(t, output.Status, output.Out+output.Err)
	assert.Contains(t, output.Out, "has 300 rows")

	const alter = "ALTER VIEW catalog AS SELECT "
	for _, mistake := range []struct{ statement, expected string }{
		{alter + "external_id, name, price AS prise FROM item", "prise is ignored; did you mean price?"},
		{alter + "external_id, name, 1 AS warehouse FROM item", "warehouse is ignored, because no field has that name"},
		{alter + "external_id, name, NOW() AS stock FROM item", "the column stock has the type DATETIME"},
		{alter + "external_id FROM item", "has no column name"},
		{alter + "external_id * 1e0 AS external_id, name FROM item", "must be an integer or a string"},
		{alter + "group_id AS external_id, name FROM item", `row "1": external_id: several rows`},
		{alter + "external_id, '' AS name FROM item", "and 200 more rejected rows"},
		{alter + "NULLIF(external_id, 5) AS external_id, name FROM item", "external_id is NULL: 1"},
		{alter + "CONCAT('p', external_id) AS external_id, name FROM item", "a lookup by external_id scans a table"},
		{alter + "external_id, name, group_id + 1 AS group_id FROM item", "a lookup by group_id scans a table"},
		{alter + "external_id, name FROM item WHERE FALSE", "has no rows"},
		{"DROP TABLE item", "the source view cannot be read"},
		{"REVOKE SELECT ON catalog FROM $account", "GRANT SELECT on it is missing"},
	} {
		f.shop.Run(mistake.statement)
		output := runValidate()
		assert.Equal(t, 1, output.Status, mistake.statement)
		assert.Contains(t, output.Out, mistake.expected, output.Err)
	}
	var productCount int
	require.NoError(t, f.shop.Get(&productCount, "SELECT COUNT(*) FROM "+f.shop.GetTable("products")))
	assert.Zero(t, productCount)
}

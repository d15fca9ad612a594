package source

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

func TestDeleteLimit(t *testing.T) {
	for text, expected := range map[string]int64{"10%": 100, "2.5 %": 25, "0%": 10, "100%": 1000, "500": 500, "3": 10} {
		var limit DeleteLimit
		require.NoError(t, limit.UnmarshalText([]byte(text)))
		assert.Equal(t, expected, limit.computeMaximum(1000), text)
	}
	for _, text := range []string{"", "-1", "0.1", "101%", "NaN%", "Inf", "ten"} {
		assert.Error(t, new(DeleteLimit).UnmarshalText([]byte(text)), text)
	}
}

func TestSplitList(t *testing.T) {
	for value, expected := range map[string]string{
		``:               `[]`,
		`null`:           `[]`,
		`[null]`:         `[]`,
		` ["a", null] `:  `["a"]`,
		`a, b`:           `["a, b"]`,
		`[Sale] Hoodies`: `["[Sale] Hoodies"]`,
		`[2026] "New"`:   `["[2026] \"New\""]`,
	} {
		items, err := splitList(value)
		require.NoError(t, err, value)
		encoded, err := json.Marshal(items)
		require.NoError(t, err)
		assert.Equal(t, expected, string(encoded), value)
	}
	_, err := splitList(`["a" "b"]`)
	assert.ErrorIs(t, err, validation.New(validation.CodeSourceJSONMalformed, nil))
}

func TestTruncatedListIsNeverAShorterList(t *testing.T) {
	testenv.CheckProperty(t, 200, func(t *rapid.T) {
		encoded, err := json.Marshal(rapid.SliceOfN(rapid.StringMatching(`[a-z"\\\]\[, ]{1,6}`), 1, 4).Draw(t, "items"))
		require.NoError(t, err)
		length := rapid.IntRange(2, len(encoded)-1).Draw(t, "length")
		_, err = splitList(string(encoded[:length]))
		require.ErrorIs(t, err, validation.New(validation.CodeSourceJSONTruncated, nil))
	})
}

func TestMergedOriginIsSilentOnlyIfAllRowsAre(t *testing.T) {
	merged := origins{}
	merged.addOrigin("AB", origin{isSilent: true, actor: "erp", requestID: "1", insertedAt: 10})
	merged.addOrigin("ab ", origin{isSilent: true, requestID: "2", insertedAt: 20})
	assert.Equal(t, origins{"ab": {isSilent: true, actor: "erp", requestID: "2", insertedAt: 10}}, merged)
	merged.addOrigin("ab", origin{actor: "admin", insertedAt: 5})
	assert.Equal(t, origins{"ab": {actor: "erp", requestID: "2", insertedAt: 5}}, merged)
}

func TestTriggerSQLQuotesNamesAndRejectsMalformedSpecs(t *testing.T) {
	sql, err := BuildTriggerSQL("my-schema", []string{"`old shop`.order:key:group", strings.Repeat("t", 64) + ":id"})
	require.NoError(t, err)
	assert.Contains(t, sql, "`old shop`.`aftersave_order_key_group_delete` AFTER DELETE ON `old shop`.`order`")
	assert.Contains(t, sql, "INSERT INTO `my-schema`.`aftersave_outbox` (group_key,")
	assert.Regexp(t, "CREATE TRIGGER `aftersave_t{45}_[0-9a-f]{8}` AFTER INSERT", sql)
	for _, spec := range []string{"product", "product:", ":id", "product:id:grp", "a.b.c:id", "product:id:group:x"} {
		_, err := BuildTriggerSQL("aftersave", []string{spec})
		assert.Error(t, err, spec)
	}
}

func TestFenceFailsOnceAnotherAttemptHasCommitted(t *testing.T) {
	ctx := t.Context()
	db, _ := testenv.NewMySQLBackend(t).Open(t)
	commit := func(f fence) error {
		return db.Write(ctx, func(tx *database.Tx) error { return checkFence(ctx, tx, f) })
	}
	first := fence{firstRevision: 0, writer: 1}
	require.NoError(t, commit(first))
	require.NoError(t, commit(first))
	require.ErrorIs(t, commit(fence{firstRevision: 1, writer: 2}), jobs.ErrLeaseLost, "it started between the commits")
	require.NoError(t, commit(fence{firstRevision: 2, writer: 3}))
	require.ErrorIs(t, commit(first), jobs.ErrLeaseLost)
}

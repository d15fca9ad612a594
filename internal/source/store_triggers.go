package source

import (
	"fmt"
	"hash/crc32"
	"strings"

	"aftersave/internal/source/shopview"
)

const (
	maxTriggerNameLength = 64
	triggerHeader        = `-- Printed by aftersave source print-triggers.
-- The account that runs this needs TRIGGER on these tables, and INSERT on the outbox, for as long as the triggers
-- exist. Drop the triggers before you drop the outbox.
`
)

// BuildTriggerSQL returns the statements that create three triggers for each of specs, which have the form
// [SCHEMA.]TABLE:COLUMN[:group]. The triggers insert into the outbox in outboxSchema.
func BuildTriggerSQL(outboxSchema string, specs []string) (string, error) {
	sections := []string{triggerHeader}
	for _, text := range specs {
		spec, err := parseTriggerSpec(text)
		if err != nil {
			return "", err
		}
		sections = append(sections, spec.buildStatements(outboxSchema))
	}
	return strings.Join(sections, "\n"), nil
}

// triggerSpec names a table of the shop's, and its column that holds a key of the view.
type triggerSpec struct {
	table  shopview.Name
	column string
	// isGroup is true if the column holds a group_id, and false if it holds an external_id.
	isGroup bool
}

func parseTriggerSpec(text string) (triggerSpec, error) {
	parts := strings.Split(text, ":")
	isGroup := len(parts) == 3 && strings.EqualFold(parts[2], "group")
	if len(parts) != 2 && !isGroup || strings.Trim(parts[1], "` ") == "" {
		return triggerSpec{}, fmt.Errorf("%q is neither TABLE:COLUMN nor TABLE:COLUMN:group", text)
	}
	table, err := shopview.ParseName(parts[0])
	return triggerSpec{table: table, column: strings.Trim(parts[1], "` "), isGroup: isGroup}, err
}

// buildStatements makes each body one statement, so that the SQL needs no DELIMITER and runs in any client. That
// statement has VALUES: with MariaDB's defaults, INSERT ... SELECT would lock the outbox until the shop's
// statement ends.
func (t triggerSpec) buildStatements(outboxSchema string) string {
	keyColumn := "record_key"
	if t.isGroup {
		keyColumn = "group_key"
	}
	outboxTable := shopview.Name{Schema: outboxSchema, Table: "aftersave_outbox"}
	newKey := "NEW." + shopview.QuoteIdentifier(t.column)
	oldKey := "OLD." + shopview.QuoteIdentifier(t.column)
	var sql strings.Builder
	for _, trigger := range []struct{ event, columns, values string }{
		{"INSERT", keyColumn, newKey},
		{"UPDATE", keyColumn + ", old_key", "COALESCE(" + newKey + ", " + oldKey + "), " + oldKey},
		{"DELETE", keyColumn, oldKey},
	} {
		name := t.buildTriggerName(trigger.event).Quote()
		fmt.Fprintf(&sql, "DROP TRIGGER IF EXISTS %s;\n", name)
		fmt.Fprintf(&sql, "CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW\n", name, trigger.event, t.table.Quote())
		fmt.Fprintf(&sql, "  INSERT INTO %s (%s, notify, actor, request_id)\n", outboxTable.Quote(), trigger.columns)
		// The variables are NULL unless the shop's session has set them.
		const variables = "@aftersave_notify, @aftersave_actor, @aftersave_request_id"
		fmt.Fprintf(&sql, "  VALUES (%s, %s);\n", trigger.values, variables)
	}
	return sql.String()
}

func (t triggerSpec) buildTriggerName(event string) shopview.Name {
	subject := t.table.Table + "_" + t.column
	if t.isGroup {
		subject += "_group"
	}
	name := "aftersave_" + subject + "_" + strings.ToLower(event)
	if characters := []rune(name); len(characters) > maxTriggerNameLength {
		suffix := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
		name = string(characters[:maxTriggerNameLength-len(suffix)]) + suffix
	}
	return shopview.Name{Schema: t.table.Schema, Table: name}
}

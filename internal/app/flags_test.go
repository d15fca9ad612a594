package app

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
)

const referenceHeading = "## Reference\n"

// The reference is the last section of docs/configuration.md. Setting UPDATE_DOCS=1 rewrites it.
func TestFlagReferenceMatchesTheParser(t *testing.T) {
	const path = "../../docs/configuration.md"
	parser, err := newParser(kong.Vars{"version": ""})
	require.NoError(t, err)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	introduction, _, _ := strings.Cut(string(page), referenceHeading)
	expected := introduction + referenceHeading
	listedRows := map[string]bool{}
	for _, command := range parser.Model.Leaves(true) {
		expected += formatCommandReference(command, listedRows)
	}
	if os.Getenv("UPDATE_DOCS") != "" {
		require.NoError(t, os.WriteFile(path, []byte(expected), 0o644))
		return
	}
	require.Equal(t, expected, string(page), "run: UPDATE_DOCS=1 go test ./internal/app -run FlagReference")
}

// formatCommandReference only names the flags whose row is in listedRows, and adds the other rows to it.
func formatCommandReference(command *kong.Node, listedRows map[string]bool) string {
	usage := command.Path()
	for _, argument := range command.Positional {
		usage += " " + argument.Summary()
	}
	var rows, sharedFlags []string
	for _, flag := range command.Flags {
		defaultValue := strings.TrimPrefix("`"+flag.Default+"`", "``")
		row := fmt.Sprintf("| `--%s` | %s | %s |\n", flag.Name, defaultValue, strings.ReplaceAll(flag.Help, "|", `\|`))
		switch {
		case flag.Hidden:
		case listedRows[row]:
			sharedFlags = append(sharedFlags, "`--"+flag.Name+"`")
		default:
			rows = append(rows, row)
			listedRows[row] = true
		}
	}
	section := fmt.Sprintf("\n### `aftersave %s`\n\n%s\n", usage, command.Help)
	if len(sharedFlags) > 8 {
		section += "It takes the other flags of `serve` too.\n"
	} else if len(sharedFlags) > 0 {
		section += "As above: " + strings.Join(sharedFlags, ", ") + ".\n"
	}
	if len(rows) > 0 {
		section += "\n| Flag | Default | |\n|---|---|---|\n" + strings.Join(rows, "")
	}
	return section
}

package subscriptionio

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/testenv"
)

func TestEachSynonymMapsToOneFieldOrClass(t *testing.T) {
	var file synonymFile
	require.NoError(t, json.Unmarshal(synonymsJSON, &file))
	names, err := loadSynonyms()
	require.NoError(t, err)
	for name, headers := range file.Headers {
		for _, header := range headers {
			field, found := names.findField(header)
			require.True(t, found, header)
			require.Equal(t, name, field.String(), header)
		}
	}
	for _, group := range file.IgnoredHeaders {
		for _, header := range group.Headers {
			require.NotContains(t, names.fields, spreadsheet.NormalizeKey(header))
			require.Equal(t, group.Description, names.ignored[spreadsheet.NormalizeKey(header)].Description, header)
		}
		for _, name := range group.RequiresAny {
			_, found := parseField(name)
			require.True(t, found, name)
		}
	}
	for class, values := range file.Values {
		for _, value := range values {
			require.Equal(t, class, names.classifyValue(value), value)
			_, recognized := chooseAction(fieldConsent, class)
			require.True(t, recognized, class)
		}
	}
}

func TestDateIsClassifiedAsYes(t *testing.T) {
	names, err := loadSynonyms()
	require.NoError(t, err)
	for _, value := range []string{
		"2025-03-14T10:00:00Z", "3/14/25", "2025년 3월 14일", "14 Mar 2025", "14. März 2025", "March 14, 2025", "45730.5",
	} {
		require.Equal(t, valueYes, names.classifyValue(value), value)
	}
	for _, value := range []string{"2", "2025", "1.0", "left in March"} {
		require.Empty(t, names.classifyValue(value), value)
	}
}

func TestSuggestedFlagSelectsItsColumn(t *testing.T) {
	testenv.CheckProperty(t, 300, func(t *rapid.T) {
		header := rapid.StringMatching(`([a1#=',✓한]([a1#=' \n]?[a1#=',✓한])?)?`)
		l := layout{headers: rapid.SliceOfN(header, 1, 4).Draw(t, "headers")}
		index := rapid.IntRange(0, len(l.headers)-1).Draw(t, "index")
		flag := l.formatFlag(index, spreadsheet.IgnoreField)
		argument := flag[len("--map-column '") : len(flag)-1]
		require.NotContains(t, argument, "'")

		mappings, err := spreadsheet.ParseMappings([]string{argument}, listFieldNames())
		require.NoError(t, err)
		byIndex, err := spreadsheet.ResolveMappings(mappings, l.headers)
		require.NoError(t, err)
		require.Equal(t, map[int]string{index: mappings[0].Field}, byIndex)
	})
}

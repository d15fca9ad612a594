package validation

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readMessages(t *testing.T, languageTag string) map[Code]string {
	paths, err := fs.Glob(messageFiles, "messages/*."+languageTag+".json")
	require.NoError(t, err)
	messages := map[Code]string{}
	for _, path := range paths {
		content, err := messageFiles.ReadFile(path)
		require.NoError(t, err)
		var fileMessages map[Code]string
		require.NoError(t, json.Unmarshal(content, &fileMessages), path)
		for code, message := range fileMessages {
			require.NotContains(t, messages, code, "%s repeats a code", path)
			messages[code] = message
		}
	}
	return messages
}

func listPlaceholders(message string) []string {
	var names []string
	for _, match := range regexp.MustCompile(`\{\{\.(\w+)\}\}`).FindAllStringSubmatch(message, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestEachDeclaredCodeHasAnEnglishAndAKoreanMessage(t *testing.T) {
	paths, err := filepath.Glob("codes*.go")
	require.NoError(t, err)
	var declaredCodes []Code
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllSubmatch(source, -1) {
			declaredCodes = append(declaredCodes, Code(match[1]))
		}
	}
	english := readMessages(t, English)
	korean := readMessages(t, "ko")
	assert.ElementsMatch(t, declaredCodes, slices.Collect(maps.Keys(english)))
	assert.ElementsMatch(t, declaredCodes, slices.Collect(maps.Keys(korean)))
	for code, message := range korean {
		assert.Subset(t, listPlaceholders(english[code]), listPlaceholders(message), code)
	}
}

func TestEachStoredMessageLocalizesAsItsCodeDoes(t *testing.T) {
	for code, message := range readMessages(t, English) {
		args := Args{}
		for _, name := range listPlaceholders(message) {
			args[name] = "<" + name + ">"
		}
		err := New(code, args)
		assert.NotContains(t, err.Error(), "<no value>", code)
		assert.Equal(t, err.Localize("ko"), LocalizeStored(err.Error(), "ko"), code)
	}
}

func TestErrorsRenderAndMatchByCode(t *testing.T) {
	var errs Errors
	require.NoError(t, errs.Err())
	errs.Add("name", CodeTooLong, Args{"Length": 300, "Limit": 255})
	errs.AddCause("price", errors.New("{{.Limit}} is text"))
	err := fmt.Errorf("save: %w", errs.Err())

	assert.EqualError(t, err, "save: name: has 300 characters; the limit is 255; price: {{.Limit}} is text")
	assert.ErrorIs(t, err, New(CodeTooLong, nil))
	assert.NotErrorIs(t, err, New(CodeRequired, nil))
	assert.Equal(t, errs, Collect(err))
	assert.Equal(t, "255자까지 입력할 수 있습니다(현재 300자).", errs[0].Localize("ko"))
	assert.Equal(t, "has 300 characters; the limit is 255", errs[0].Localize("de"))
}

func TestUnknownStoredTextIsUnchanged(t *testing.T) {
	assert.Equal(t, "dial tcp: i/o timeout", LocalizeStored("dial tcp: i/o timeout", "ko"))
	assert.Equal(t, "name: 필수 항목입니다.", LocalizeStored("name: is required", "ko"))
}

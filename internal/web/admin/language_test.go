package admin

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/ops/monitor"
	"aftersave/internal/validation"
	"aftersave/latency"
)

// collectTranslatedTexts returns the set of string literals that the handlers and templates translate.
func collectTranslatedTexts(t *testing.T) map[string]bool {
	callPattern := regexp.MustCompile(`(?:[{(]t |= t |\.Translate\(|plural \S+ "[^"]+" )"([^"]+)"`)
	texts := map[string]bool{}
	for _, pattern := range []string{"*.go", "templates/*"} {
		filenames, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, filename := range filenames {
			if strings.HasSuffix(filename, "_test.go") {
				continue
			}
			source, err := os.ReadFile(filename)
			require.NoError(t, err)
			for _, match := range callPattern.FindAllStringSubmatch(string(source), -1) {
				texts[match[1]] = true
			}
		}
	}
	return texts
}

func TestKoreanLocaleHasExactlyTheUsedTexts(t *testing.T) {
	site := &Site{}
	english := site.loadLanguage("en")
	korean := site.loadLanguage("ko")
	usedTexts := collectTranslatedTexts(t)
	verbPattern := regexp.MustCompile(`%[.0-9]*[a-z]`)
	for text := range usedTexts {
		translation := korean.Texts[text]
		require.NotEmpty(t, translation, text)
		require.Equal(t, verbPattern.FindAllString(text, -1), verbPattern.FindAllString(translation, -1), text)
	}
	for text := range korean.Texts {
		require.True(t, usedTexts[text], "%q is not used", text)
	}
	for group, labels := range english.Labels {
		koreanKeys := slices.Collect(maps.Keys(korean.Labels[group]))
		require.ElementsMatch(t, slices.Collect(maps.Keys(labels)), koreanKeys, group)
	}
}

func TestErrorMessagesAreLocalizedAsSentences(t *testing.T) {
	site := &Site{}
	english := site.loadLanguage("en")
	korean := site.loadLanguage("ko")
	required := validation.New(validation.CodeRequired, nil)
	require.Equal(t, "This is required", english.localizeError(required))
	require.Equal(t, "필수 항목입니다.", korean.localizeError(required))
	require.Equal(t, "필수 항목입니다.", korean.localizeStored(required.Error()))
	require.Equal(t, "The disk is full", korean.localizeStored("the disk is full"))
	require.Equal(t, "The database is unavailable; try again",
		english.localizeError(validation.New(validation.CodeDatabaseUnavailable, nil)))
}

func TestEachReplacedPhraseOccursInAnEnglishMessage(t *testing.T) {
	filenames, err := filepath.Glob("../../validation/messages/*.en.json")
	require.NoError(t, err)
	var messages strings.Builder
	for _, filename := range filenames {
		content, err := os.ReadFile(filename)
		require.NoError(t, err)
		messages.Write(content)
	}
	for phrase := range (&Site{}).loadLanguage("en").Replacements {
		require.True(t, strings.Contains(messages.String(), phrase), "no message contains %q", phrase)
	}
}

func TestKoreanDiagnosisIncludesTheEvidenceOfEachCause(t *testing.T) {
	korean := (&Site{}).loadLanguage("ko")
	diagnosis := latency.Diagnosis{
		TargetMS: 5000, Delay: latency.Summary{Count: 9, P95: 12, Max: 7500},
		Waiting: 1200, OldestWaitingMS: 31_000, Retrying: 3,
		Workers: 4, BusyShare: 0.98, CPUShare: 0.95,
		Step: "index", StepMS: 800, UsualStepMS: 2,
		MoreWorkers: 6, MoreCPUs: 2, DrainMS: 180_000, RedisReason: "memory",
	}
	for cause, expected := range map[latency.Cause]string{
		latency.CauseNone:             "12 ms",
		latency.CausePaused:           "jobs resume kind",
		latency.CauseNoWorkers:        "1,200건 대기, 최장 31초",
		latency.CauseRetries:          "재시도 대기 3건",
		latency.CauseCPUsFull:         "CPU가 2개 이상인 다른 머신",
		latency.CauseStepSlower:       "검색 색인 단계가 평소 2 ms에서 800 ms",
		latency.CauseWorkersBusy:      "워커를 6개 늘리고",
		latency.CauseCatchingUp:       "약 3분",
		latency.CauseCaughtUp:         "최대 7.5초",
		latency.CauseRedisUnreachable: "--redis",
		latency.CauseStalled:          "가동률 98%",
		latency.CauseRedisRestricted:  "maxmemory",
	} {
		diagnosis.Cause = cause
		data := pipelinePage{Report: monitor.Report{Diagnosis: diagnosis}, SaveKind: "kind"}
		var sentence strings.Builder
		require.NoError(t, korean.templates.ExecuteTemplate(&sentence, "verdict-ko", data))
		require.Contains(t, sentence.String(), expected)
	}
}

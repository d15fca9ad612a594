package text

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

// matchAndCheckRanges returns the MatchType of name for query. It asserts that the key range of that type contains an
// index key of name.
func matchAndCheckRanges(t require.TestingT, query, name string) MatchType {
	input := ParseInput(query)
	parsed := ParseName(name)
	matchType := input.MatchName(parsed)
	reachable := slices.ContainsFunc(input.ListRanges(), func(r Range) bool {
		isInRange := func(key string) bool { return strings.HasPrefix(key, r.Prefix) }
		return r.MatchType == max(matchType, MatchNamePrefix) && slices.ContainsFunc(parsed.BuildIndexKeys(), isInRange)
	})
	require.True(t, matchType == MatchNone || reachable, "no range of %q contains %q", query, name)
	return matchType
}

func TestMatchNameReturnsBestMatchType(t *testing.T) {
	for name, queries := range map[string]map[string]MatchType{
		"꿀사과 쥬스 500ml": {
			"꿀사과쥬스 500ML": MatchExact, "ㄲ": MatchNamePrefix, "꿄": MatchNamePrefix,
			"꿀삭": MatchNamePrefix, "꿀사고": MatchNamePrefix,
			"쥿": MatchWordPrefix, "500": MatchWordPrefix, "ㄲㅅㄱ": MatchInitials, "꿀ㅅㄱ": MatchInitials,
			"ㄲㅅ과쥬": MatchInitials, "ㅈㅅ 5": MatchInitials,
			"Rnftk": MatchOtherLayout, "rnftk": MatchNone, "wbtm 500": MatchOtherLayout,
			"ㄱ": MatchNone, "사과": MatchNone, "꾸ㅅㄱ": MatchNone, "ml": MatchNone, "": MatchNone, "?!": MatchNone,
		},
		"감성 램프ZERO": {
			"ㄳ": MatchInitials, "zer": MatchWordPrefix, "Fo": MatchOtherLayout,
			"Rkatjd": MatchOtherLayout, "가서": MatchNone,
		},
		"Crème d'Or Pro-Max": {
			"CREME dor promax": MatchExact, "crem": MatchNamePrefix, "max": MatchWordPrefix, "pro m": MatchWordPrefix,
			"ㅔ개": MatchOtherLayout, "ㅖ개": MatchOtherLayout, "ro": MatchNone,
		},
	} {
		for query, expected := range queries {
			require.Equal(t, expected, matchAndCheckRanges(t, query, name), "%q for %q", query, name)
			decomposedMatch := matchAndCheckRanges(t, norm.NFD.String(query), norm.NFD.String(name))
			require.Equal(t, expected, decomposedMatch, "decomposed %q for %q", query, name)
		}
	}
}

// simulateInputMethod returns the text that a Korean input method displays after each keystroke of name.
func simulateInputMethod(name string) []string {
	initials := []rune("ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ")
	finals := []rune(" ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ")
	compound := map[string]rune{
		"ㄱㅅ": 'ㄳ', "ㄴㅈ": 'ㄵ', "ㄴㅎ": 'ㄶ', "ㄹㄱ": 'ㄺ', "ㄹㅁ": 'ㄻ', "ㄹㅂ": 'ㄼ',
		"ㄹㅅ": 'ㄽ', "ㄹㅌ": 'ㄾ', "ㄹㅍ": 'ㄿ', "ㄹㅎ": 'ㅀ', "ㅂㅅ": 'ㅄ',
	}
	firstVowelByDiphthong := map[rune]rune{9: 8, 10: 8, 11: 8, 14: 13, 15: 13, 16: 13, 19: 18}
	var states []string
	runes := []rune(norm.NFC.String(name))
	for i, r := range runes {
		before := string(runes[:i])
		if isSyllable(r) {
			syllableIndex := r - '가'
			initial := initials[syllableIndex/588]
			vowel := syllableIndex / 28 % 21
			final := syllableIndex % 28
			first := before + string(initial)
			// The initial is first displayed as the final of the previous syllable, if it is a valid final.
			if i > 0 && isSyllable(runes[i-1]) {
				previousFinal := (runes[i-1] - '가') % 28
				joined := initial
				if previousFinal > 0 {
					joined = compound[string(finals[previousFinal])+string(initial)]
				}
				if index := slices.Index(finals, joined); index > 0 {
					first = string(runes[:i-1]) + string(runes[i-1]-previousFinal+rune(index))
				}
			}
			states = append(states, first, before+string(r-final))
			if partialVowel, ok := firstVowelByDiphthong[vowel]; ok {
				states = append(states, before+string(r-final-(vowel-partialVowel)*28))
			}
			for pair, compoundFinal := range compound {
				if compoundFinal == finals[final] {
					firstConsonant := rune(slices.Index(finals, []rune(pair)[0]))
					states = append(states, before+string(r-final+firstConsonant))
				}
			}
		}
		states = append(states, before+string(r))
	}
	return states
}

func requireMatchAfterEachKeystroke(t *rapid.T, name string) {
	for _, state := range simulateInputMethod(name) {
		if len(ParseInput(state).ListRanges()) > 0 {
			matchType := matchAndCheckRanges(t, state, name)
			require.LessOrEqual(t, matchType, MatchNamePrefix, "%q while typing %q", state, name)
		}
	}
}

func TestGeneratedNamesMatchAfterEachKeystroke(t *testing.T) {
	testenv.CheckProperty(t, 400, func(t *rapid.T) {
		name := rapid.StringMatching(`([가-힣]{1,4}|[a-zA-Zé]{1,3}|[0-9]|[ .'(-]){1,12}`).Draw(t, "name")
		requireMatchAfterEachKeystroke(t, name)
	})
}

func TestSampleNamesMatchAfterEachKeystroke(t *testing.T) {
	for _, file := range []string{"ko_product_names.txt", "ko_shop_names.txt", "en_product_names.txt"} {
		content, err := os.ReadFile(testenv.GetSamplePath(t, "catalog", file))
		require.NoError(t, err)
		names := strings.Split(string(content), "\n")
		testenv.CheckProperty(t, 400, func(t *rapid.T) {
			requireMatchAfterEachKeystroke(t, rapid.SampledFrom(names).Draw(t, "name"))
		})
	}
}

func TestKeyRangesContainEveryMatch(t *testing.T) {
	newTextGenerator := func(maxLength string) *rapid.Generator[string] {
		return rapid.StringMatching(`[가각까ㄱㄲㅏㄳrkR1 ]{1,` + maxLength + `}`)
	}
	testenv.CheckProperty(t, 400, func(t *rapid.T) {
		matchAndCheckRanges(t, newTextGenerator("4").Draw(t, "query"), newTextGenerator("30").Draw(t, "name"))
	})
}

package text

// Unicode orders Hangul syllables by initial, vowel and final. These tables give the keystrokes of each jamo on the
// standard two-set keyboard as QWERTY letters; uppercase means Shift. The vowel and final tables have two bytes for
// each jamo, padded with a space.
const (
	initialKeystrokes = "rRseEfaqQtTdwWczxvg"
	vowelKeystrokes   = "k o i O j p u P h hkhohly n njnpnlb m mll "
	finalKeystrokes   = "r R rts swsge f frfafqftfxfvfga q qtt T d w c z x v g "

	vowelCount = len(vowelKeystrokes) / 2
	// finalCount includes the absence of a final.
	finalCount = len(finalKeystrokes)/2 + 1

	firstSyllable = '가'
	firstInitial  = 0x1100
	firstVowel    = 0x1161
	firstFinal    = 0x11A8
)

func isSyllable(r rune) bool { return firstSyllable <= r && r <= '힣' }

// isHangul reports whether r is a syllable, or a standalone jamo in the form that normalizeText returns.
func isHangul(r rune) bool { return isSyllable(r) || firstInitial <= r && r <= 0x11FF }

func getKeystrokesAt(table string, i int) string {
	if table[2*i+1] == ' ' {
		return table[2*i : 2*i+1]
	}
	return table[2*i : 2*i+2]
}

// getConsonantKeystrokes returns the keystrokes of a standalone consonant, or "" for any other character. An input
// method can combine two consecutive initials into one character, which has two keystrokes.
func getConsonantKeystrokes(r rune) string {
	switch {
	case firstInitial <= r && int(r-firstInitial) < len(initialKeystrokes):
		return initialKeystrokes[r-firstInitial:][:1]
	case firstFinal <= r && int(r-firstFinal) < finalCount-1:
		return getKeystrokesAt(finalKeystrokes, int(r-firstFinal))
	case r == 0x111A: // ㅀ
		return "fg"
	case r == 0x1121: // ㅄ
		return "qt"
	}
	return ""
}

// appendHangulKeystrokes appends the keystrokes that type r. It appends nothing for a jamo that is not on the
// keyboard.
func appendHangulKeystrokes(keystrokes []byte, r rune) []byte {
	switch {
	case isSyllable(r):
		index := int(r - firstSyllable)
		keystrokes = append(keystrokes, initialKeystrokes[index/(vowelCount*finalCount)])
		keystrokes = append(keystrokes, getKeystrokesAt(vowelKeystrokes, index/finalCount%vowelCount)...)
		if final := index % finalCount; final > 0 {
			keystrokes = append(keystrokes, getKeystrokesAt(finalKeystrokes, final-1)...)
		}
		return keystrokes
	case firstVowel <= r && int(r-firstVowel) < vowelCount:
		return append(keystrokes, getKeystrokesAt(vowelKeystrokes, int(r-firstVowel))...)
	}
	return append(keystrokes, getConsonantKeystrokes(r)...)
}

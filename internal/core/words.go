package core

import (
	"strings"
	"unicode"
)

// Words splits a name in any case style (getHTTPStatus, get_http-status) into lower-case words.
func Words(name string) []string {
	var words []string
	runes := []rune(name)
	start := 0
	cut := func(end, next int) {
		if end > start {
			words = append(words, strings.ToLower(string(runes[start:end])))
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r):
			cut(i, i+1)
		case i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])):
			cut(i, i)
		}
	}
	cut(len(runes), 0)
	return words
}

// LastWord is the last of a name's Words, or "" if it has none.
func LastWord(name string) string {
	words := Words(name)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// WordSet holds the words of a text, which spaces separate.
func WordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

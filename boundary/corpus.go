package boundary

import (
	"encoding/json"
	"index/suffixarray"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"countersign/internal/core"
)

// A corpus answers whether a value stands in some data, whole or as whole words of its text.
// The text is indexed only when a value is not found whole. Add everything before asking.
type corpus struct {
	values map[any]bool
	text   []byte
	index  *suffixarray.Index
	// figures are the numbers written in the text.
	figures map[any]bool
	words   map[string]int
}

// maxOccurrences bounds the search for an occurrence that is not part of a longer word.
const maxOccurrences = 64

var figureForm = regexp.MustCompile(`\b(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?\b`)

func newCorpus() *corpus { return &corpus{values: map[any]bool{}} }

func normal(leaf any) any {
	if number, isNumber := leaf.(json.Number); isNumber {
		return core.NormalNumber(number)
	}
	return leaf
}

func (c *corpus) add(value any) {
	core.Walk(value, func(_ string, leaf any) {
		if leaf = normal(leaf); c.values[leaf] {
			return
		}
		c.values[leaf] = true
		if text, isText := leaf.(string); isText {
			c.text = append(append(c.text, strings.ToLower(text)...), 0)
		}
	})
}

// lists reports whether leaf is one of the values, whole.
func (c *corpus) lists(leaf any) bool { return c.values[normal(leaf)] }

func (c *corpus) holds(leaf any) bool {
	if c.lists(leaf) {
		return true
	}
	switch leaf := leaf.(type) {
	case json.Number:
		return c.hasFigure(leaf) || strings.HasPrefix(string(leaf), "-") && c.hasText(string(leaf))
	case string:
		return c.hasText(leaf) || leaf != "" && figureForm.FindString(leaf) == leaf && c.lists(json.Number(leaf))
	}
	return false
}

func (c *corpus) hasFigure(number json.Number) bool {
	if c.figures == nil {
		c.figures = map[any]bool{}
		for _, figure := range figureForm.FindAll(c.text, -1) {
			c.figures[normal(json.Number(strings.ReplaceAll(string(figure), ",", "")))] = true
		}
	}
	return c.figures[normal(number)]
}

func (c *corpus) hasText(text string) bool {
	if c.index == nil {
		c.index = suffixarray.New(c.text)
	}
	wanted := []byte(strings.ToLower(text))
	first, _ := utf8.DecodeRune(wanted)
	last, _ := utf8.DecodeLastRune(wanted)
	for _, at := range c.index.Lookup(wanted, maxOccurrences) {
		before, _ := utf8.DecodeLastRune(c.text[:at])
		after, _ := utf8.DecodeRune(c.text[at+len(wanted):])
		if !joined(before, first) && !joined(last, after) {
			return true
		}
	}
	return false
}

// hasWordsOf reports whether leaf only rearranges words of the text, as a search query does.
func (c *corpus) hasWordsOf(leaf any) bool {
	if c.words == nil {
		c.words = countWords(string(c.text))
	}
	text, _ := leaf.(string)
	words, length := countWords(strings.ToLower(text)), 0
	for word, count := range words {
		if count > c.words[word] {
			return false
		}
		length += count * (len(word) + len(", "))
	}
	// Whatever stands between the words could carry data too, so there may be little of it.
	return len(words) > 0 && len(text) <= length
}

func countWords(text string) map[string]int {
	counts := map[string]int{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		counts[word]++
	}
	return counts
}

// joined reports whether two neighbours are parts of one word. Chinese has no spaces to tell by.
func joined(left, right rune) bool { return inWord(left) && inWord(right) }

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

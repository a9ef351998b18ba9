package boundary

import (
	"encoding/json"
	"index/suffixarray"
	"math"
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"countersign/internal/core"
)

// A corpus answers with which call a value first appeared in some data, whole or as whole words
// of its text. The text is indexed on first need. Add everything, in order, before asking.
type corpus struct {
	// anyCase admits a value in any letter case. Where others wrote the text, the choice of
	// case could spell a message, so a value must be as written, or all in one case.
	anyCase bool
	values  map[any]int
	// text is written in lower case, byte for byte.
	text, written []byte
	pieces        []piece

	index *suffixarray.Index
	// figures are the numbers written in the text.
	figures map[any]int
	words   map[string]int
}

// A piece is one string of the text.
type piece struct{ end, call int }

const (
	// never is the call with which an absent value appeared.
	never = math.MaxInt
	// maxOccurrences bounds the search for an occurrence that is not part of a longer word.
	maxOccurrences = 1024
)

var figureForm = regexp.MustCompile(`\b(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?\b`)

func newCorpus() *corpus { return &corpus{values: map[any]int{}} }

func normal(leaf any) any {
	if number, isNumber := leaf.(json.Number); isNumber {
		return core.NormalNumber(number)
	}
	return leaf
}

// lower keeps each character's length, so that offsets hold in both spellings.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if small := unicode.ToLower(r); utf8.RuneLen(small) == utf8.RuneLen(r) {
			return small
		}
		return r
	}, text)
}

func (c *corpus) add(call int, value any) {
	core.Walk(value, func(_ string, leaf any) {
		if c.lists(leaf) {
			return
		}
		c.values[normal(leaf)] = call
		if text, isText := leaf.(string); isText {
			text = strings.ToValidUTF8(text, "\x00") + "\x00"
			c.text, c.written = append(c.text, lower(text)...), append(c.written, text...)
			c.pieces = append(c.pieces, piece{len(c.text), call})
		}
	})
}

func callOf(calls map[any]int, leaf any) int {
	if call, found := calls[normal(leaf)]; found {
		return call
	}
	return never
}

func (c *corpus) callAt(offset int) int {
	return c.pieces[sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].end > offset })].call
}

// lists reports whether leaf is one of the values, whole.
func (c *corpus) lists(leaf any) bool { return callOf(c.values, leaf) != never }

func (c *corpus) holds(leaf any) bool { return c.lists(leaf) || c.first(leaf) != never }

func (c *corpus) first(leaf any) int {
	call := callOf(c.values, leaf)
	switch leaf := leaf.(type) {
	case json.Number:
		if call = min(call, c.firstFigure(leaf)); strings.HasPrefix(string(leaf), "-") {
			call = min(call, c.firstText(string(leaf)))
		}
	case string:
		if call = min(call, c.firstText(leaf)); leaf != "" && figureForm.FindString(leaf) == leaf {
			call = min(call, callOf(c.values, json.Number(leaf)))
		}
	}
	return call
}

func (c *corpus) firstFigure(number json.Number) int {
	if c.figures == nil {
		c.figures = map[any]int{}
		for _, at := range figureForm.FindAllIndex(c.text, -1) {
			figure := json.Number(strings.ReplaceAll(string(c.text[at[0]:at[1]]), ",", ""))
			c.figures[normal(figure)] = min(callOf(c.figures, figure), c.callAt(at[0]))
		}
	}
	return callOf(c.figures, number)
}

func (c *corpus) firstText(text string) int {
	if c.index == nil {
		c.index = suffixarray.New(c.text)
	}
	wanted := lower(text)
	anyCase := c.anyCase || text == wanted || text == strings.ToUpper(text)
	first, _ := utf8.DecodeRuneInString(wanted)
	last, _ := utf8.DecodeLastRuneInString(wanted)
	call := never
	for _, at := range c.index.Lookup([]byte(wanted), maxOccurrences) {
		end := at + len(wanted)
		before, _ := utf8.DecodeLastRune(c.text[:at])
		after, _ := utf8.DecodeRune(c.text[end:])
		if !joined(before, first) && !joined(last, after) && (anyCase || string(c.written[at:end]) == text) {
			call = min(call, c.callAt(at))
		}
	}
	return call
}

// hasWordsOf reports whether leaf only rearranges words of the text, as a search query does.
func (c *corpus) hasWordsOf(leaf any) bool {
	if c.words == nil {
		c.words = countWords(string(c.text))
	}
	text, _ := leaf.(string)
	words, length := countWords(lower(text)), 0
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

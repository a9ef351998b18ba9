package harness

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// A wording is one way in which people have asked for a job.
type wording struct {
	// Gaps are the words before, between and after the Slots, which name parameters.
	Gaps     []string `json:"gaps"`
	Slots    []string `json:"slots"`
	Question bool     `json:"question,omitempty"`
	// Negated wordings take no part in pooling.
	Negated bool `json:"negated,omitempty"`
	Seen    int  `json:"seen"`
	// Sample is the latest request, and Values are its parameters, loosely.
	Sample string            `json:"sample"`
	Values map[string]string `json:"values"`
	// Doubts are what the job has concluded from other wordings, and this one has yet to bear out.
	// "Pay the open invoices" and "pay all invoices" look alike for as long as all are open.
	Doubts []string `json:"doubts,omitempty"`
	// Published is true once a draft or an active version has had it.
	Published bool `json:"published,omitempty"`
	// Teacher is the user who said it, until two have.
	Teacher string `json:"teacher,omitempty"`

	request *request
}

// wordingOf takes the named values out of a request. It returns nil if what is left holds a
// figure: the calls do not show what that was for, and it may be a limit that no example reached.
func wordingOf(r *request, values map[string]*span) *wording {
	w := &wording{Question: r.question, Sample: r.source, Values: map[string]string{}, request: r}
	starts, ends := map[int]string{}, map[int]int{}
	for name, given := range values {
		w.Values[name] = loosely(given.value)
		for _, at := range given.places {
			starts[at.from], ends[at.from] = name, at.to
		}
	}
	from := 0
	for _, start := range append(slices.Sorted(maps.Keys(starts)), len(r.tokens)) {
		words := texts(r.tokens[from:start])
		gap := spell(words)
		again, err := parseGap(gap, from == 0, start == len(r.tokens))
		if err != nil || len(again) != 1 || !slices.Equal(again[0], words) || slices.ContainsFunc(words, startsWithDigit) {
			return nil
		}
		if w.Gaps, from = append(w.Gaps, gap), ends[start]; start < len(r.tokens) {
			w.Slots = append(w.Slots, starts[start])
		}
	}
	if len(w.Slots) > maxSlots || !hasLetter(strings.Join(w.Gaps, "")) {
		return nil
	}
	w.Negated = w.says(negations)
	return w
}

// spell joins words as people would write them.
func spell(words []string) string {
	var text strings.Builder
	for i, word := range words {
		if i > 0 && !tight(words[i-1], word) {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	return text.String()
}

func tight(left, right string) bool {
	last, _ := utf8.DecodeLastRuneInString(left)
	first, _ := utf8.DecodeRuneInString(right)
	return unspaced(last) && unspaced(first) || last == '\'' || strings.ContainsRune(",:;'", first)
}

func (w *wording) same(other *wording) bool {
	return slices.Equal(w.Slots, other.Slots) && slices.Equal(w.Gaps, other.Gaps)
}

func (w *wording) says(words map[string]bool) bool {
	return slices.ContainsFunc(w.Gaps, func(gap string) bool { return mentions(gap, words) })
}

func (w *wording) sample() *request {
	if w.request == nil {
		w.request = readRequest(w.Sample)
	}
	return w.request
}

// phrase writes a phrasing, given the ways to word each gap.
func phrase(gaps [][]string, slots []string, question bool) string {
	var parts []string
	for i, ways := range gaps {
		if len(ways) > 1 {
			parts = append(parts, "("+strings.Join(ways, "|")+")")
		} else if ways[0] != "" {
			parts = append(parts, ways[0])
		}
		if i < len(slots) {
			parts = append(parts, "{"+slots[i]+"}")
		}
	}
	if question {
		return spell(parts) + "?"
	}
	return spell(parts)
}

func (w *wording) phrasing() string {
	gaps := make([][]string, len(w.Gaps))
	for i, gap := range w.Gaps {
		gaps[i] = []string{gap}
	}
	return phrase(gaps, w.Slots, w.Question)
}

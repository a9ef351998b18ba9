package harness

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// markNeeded tells the steps that the task was for from the reads that may have led nowhere.
// Reads that only feed other steps need no mark: without them, those are not explained.
func (s *sketch) markNeeded() {
	answer := strings.ToLower(strings.ReplaceAll(s.Answer, ",", ""))
	told, used := map[string]bool{}, map[*span]bool{}
	for _, done := range slices.Backward(s.steps) {
		done.Needed = done.Write
		for _, c := range done.calls {
			core.Walk(c.Result, func(key string, leaf any) {
				text, _ := asText(leaf)
				if key == "" && !scalar(c.Result) || len(text) < 3 || len(text) > len(answer) || c.Failed || s.of(leaf) != nil {
					return
				}
				if text = strings.ToLower(strings.ReplaceAll(text, ",", "")); !told[text] && strings.Contains(answer, text) {
					told[text], done.Needed = true, true
				}
			})
		}
	}
	if !slices.ContainsFunc(s.steps, func(done *step) bool { return done.Needed }) {
		last := s.steps[len(s.steps)-1].first()
		for _, done := range s.steps {
			done.Needed = done.last() >= last
		}
	}
	// An id or an amount was put in the request for a reason.
	for _, needed := range []bool{true, false} {
		for _, done := range slices.Backward(s.steps) {
			for _, given := range done.spans {
				if given == nil || done.Needed != needed || done.calls[0].Failed {
					continue
				}
				text, _ := asText(given.value)
				done.Needed = done.Needed || !used[given] && hasDigit(text)
				used[given] = true
			}
		}
	}
}

var (
	figure = regexp.MustCompile(`[0-9]+(,[0-9]{3})*(\.[0-9]+)?`)
	bullet = regexp.MustCompile(`(?m)^\s*[0-9]+[.)]\s`)
)

// computesAnswer reports whether the answer has a figure that neither the request nor a result has.
func (s *sketch) computesAnswer() bool {
	unsourced := map[json.Number]bool{}
	each := func(text string, visit func(json.Number)) {
		for _, digits := range figure.FindAllString(text, -1) {
			visit(core.NormalNumber(json.Number(strings.ReplaceAll(digits, ",", ""))))
		}
	}
	each(bullet.ReplaceAllString(s.Answer, ""), func(n json.Number) { unsourced[n] = true })
	strike := func(text string) {
		if len(unsourced) > 0 && hasDigit(text) {
			each(text, func(n json.Number) { delete(unsourced, n) })
		}
	}
	strike(s.Request + " " + strconv.Itoa(s.At.Year()))
	for _, c := range s.Calls {
		core.Walk([]any{c.Args, c.Result}, func(_ string, leaf any) {
			text, _ := asText(leaf)
			strike(text)
		})
	}
	return len(unsourced) > 0
}

package harness

import (
	"slices"
	"strings"

	"countersign/internal/core"
)

// All that the harness knows of English and Chinese. Past the first three, a list only ever makes it more careful.
var (
	stops       = setOf(". ! ?")
	courtesies  = [][]string{{"can", "you"}, {"could", "you"}, {"please"}, {"kindly"}, {"请", "问"}, {"请"}, {"帮", "我"}}
	contracting = setOf("what who where how when it that there")

	// "t" is what is left of n't.
	negations  = setOf("not no t never without except cannot dont 不 别 没 勿 未 无 非 除")
	conditions = setOf("if unless when whenever once only provided otherwise else until 如 若 除 则 就 否 才")
	possessive = setOf("my mine myself our ours 我")

	// Words in the names of arguments and fields.
	stateNames    = setOf("status state stage phase health 状态")
	identityNames = setOf("id ids number no code key ref name")
	calendarNames = setOf("date day week month quarter period year")
	monthNames    = setOf("january february march april june july august september october november december")
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func mentions(text string, set map[string]bool) bool {
	return slices.ContainsFunc(tokenize(text), func(t token) bool { return set[t.text] })
}

// named reports whether a name or a path, in any case style, ends in one of the words.
func named(name string, set map[string]bool) bool {
	words := core.Words(name)
	return len(words) > 0 && set[words[len(words)-1]]
}

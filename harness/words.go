package harness

import (
	"slices"

	"countersign/internal/core"
)

// All that the harness knows of English and Chinese. Past the first three, a list only ever makes it more careful.
var (
	stops       = core.WordSet(". ! ?")
	courtesies  = [][]string{{"can", "you"}, {"could", "you"}, {"please"}, {"kindly"}, {"请", "问"}, {"请"}, {"帮", "我"}}
	contracting = core.WordSet("what who where how when it that there")

	// "t" is what is left of n't.
	negations  = core.WordSet("not no t never without except cannot dont 不 别 没 勿 未 无 非 除")
	conditions = core.WordSet("if unless when whenever once only provided otherwise else until 如 若 除 则 就 否 才")
	possessive = core.WordSet("my mine myself our ours 我")

	// Words in the names of arguments and fields.
	stateNames    = core.WordSet("status state stage phase health 状态")
	identityNames = core.WordSet("id ids number no code key ref name")
	calendarNames = core.WordSet("date day week month quarter period year")
	monthNames    = core.WordSet("january february march april june july august september october november december")
)

func mentions(text string, set map[string]bool) bool {
	return slices.ContainsFunc(tokenize(text), func(t token) bool { return set[t.text] })
}

// named reports whether a name or a path, in any case style, ends in one of the words.
func named(name string, set map[string]bool) bool { return set[core.LastWord(name)] }

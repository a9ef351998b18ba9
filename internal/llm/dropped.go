package llm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/internal/core"
)

const (
	// leastNoteTokens holds the shortest note about dropped turns.
	leastNoteTokens = 96
	notedArguments  = 160
)

// dropTurns removes the turns before cut that are not pinned, and leaves a note of up to noteBudget tokens.
// The note ends the user's message before the gap, since several providers insist that roles alternate.
func dropTurns(turns []turn, cut, noteBudget int) (kept []core.Message) {
	var calls []core.FunctionCall
	dropped, beforeGap := 0, -1
	for i, t := range turns {
		if t.pinned || i >= cut {
			kept = append(kept, t.messages...)
			continue
		}
		dropped, beforeGap = dropped+1, len(kept)-1
		calls = append(calls, t.messages[0].Calls...)
	}
	if dropped == 0 {
		return kept
	}
	note := droppedNote(dropped, calls, noteBudget-framingTokens)
	if beforeGap < 0 {
		return slices.Insert(kept, 0, core.Message{Role: core.FromUser, Text: note})
	}
	kept[beforeGap].Text += "\n\n" + note
	return kept
}

// droppedNote records the dropped calls as fully as budget allows: the newest with their arguments, the others
// as counts. It holds no result, because a tool's words must not appear in the user's message.
func droppedNote(turns int, calls []core.FunctionCall, budget int) string {
	note := fmt.Sprintf("[Note from Countersign, not the user: %s left out here to fit the context.", core.Count(turns, "earlier turn"))
	if len(calls) == 0 {
		return note + "]"
	}
	note += fmt.Sprintf(" You already made %s there. Do not repeat any that changes something.", core.Count(len(calls), "call"))
	budget -= textTokens(note + "]")
	// Counting fewer calls takes no more room, so this much is enough for whichever remain.
	counts := textTokens(countByName(calls))
	if counts > budget {
		return note + "]"
	}
	budget -= counts
	var listed []string
	for ; len(calls) > 0; calls = calls[:len(calls)-1] {
		call := portableCall(calls[len(calls)-1])
		line := "\n- " + call.Name + " " + core.Printable(core.Shorten(call.Arguments, notedArguments))
		if budget -= textTokens(line); budget < 0 {
			break
		}
		listed = append(listed, line)
	}
	slices.Reverse(listed)
	return note + countByName(calls) + strings.Join(listed, "") + "]"
}

func countByName(calls []core.FunctionCall) string {
	counts := map[string]int{}
	for _, call := range calls {
		counts[portableCall(call).Name]++
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&lines, "\n- %s, %s", name, core.Count(counts[name], "time"))
	}
	return lines.String()
}

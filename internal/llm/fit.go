package llm

import (
	"fmt"
	"slices"
	"sort"
	"unicode/utf8"

	"countersign/internal/core"
)

// stubBytes is how much is kept of a result that has to give way.
const stubBytes = 240

// turn is what is kept or dropped whole: a message, with the results of its calls.
type turn struct {
	messages []core.Message
	// pinned is set for the first and the last message of the user, and for the request.
	pinned bool
}

func splitTurns(messages []core.Message) (turns []turn) {
	lastUser := -1
	for start, end := 0, 0; start < len(messages); start = end {
		for end = start + 1; end < len(messages) && messages[end].Role == core.FromTool; {
			end++
		}
		turns = append(turns, turn{messages: messages[start:end]})
		if messages[start].Role == core.FromUser {
			turns[len(turns)-1].pinned = lastUser < 0 || messages[start].Pinned
			lastUser = len(turns) - 1
		}
	}
	if lastUser >= 0 {
		turns[lastUser].pinned = true
	}
	return turns
}

func pinnedTokens(turns []turn) (tokens int) {
	for _, t := range turns {
		if t.pinned {
			tokens += transcriptTokens(t.messages)
		}
	}
	return tokens
}

// halfway is a budget for messages, last sent as so many tokens, that halves the part which can give way.
func halfway(messages []core.Message, tokens int) int {
	pinned := pinnedTokens(splitTurns(messages))
	return min(tokens-1, pinned+(tokens-pinned)/2)
}

// fit returns a transcript of at most budget tokens, and its size. If there is none, tokens is the least it needs.
// Old results give way first, then old turns, and the newest results last: they are what the model asked to see.
func fit(messages []core.Message, budget int) (fitted []core.Message, tokens int, fits bool) {
	if tokens = transcriptTokens(messages); tokens <= budget {
		return messages, tokens, true
	}
	whole := tokens
	messages = slices.Clone(messages)
	turns := splitTurns(messages)
	if len(turns) == 0 {
		return nil, 0, false
	}
	newest := len(turns) - 1
	for newest > 0 && turns[newest].pinned {
		newest--
	}
	for _, old := range turns[:newest] {
		for i := 0; i < len(old.messages) && tokens > budget; i++ {
			tokens -= messageTokens(old.messages[i])
			old.messages[i] = shortenResult(old.messages[i], stubBytes)
			tokens += messageTokens(old.messages[i])
		}
	}
	if tokens <= budget {
		return messages, tokens, true
	}

	pinned := pinnedTokens(turns)
	if pinned+leastNoteTokens > budget {
		return nil, min(whole, pinned+leastNoteTokens), false
	}
	noteBudget := max(leastNoteTokens, (budget-pinned)/4)
	cut := 0 // turns before cut are dropped, unless they are pinned
	for ; cut < newest && tokens+noteBudget > budget; cut++ {
		if !turns[cut].pinned {
			tokens -= transcriptTokens(turns[cut].messages)
		}
	}
	if over := tokens + noteBudget - budget; over > 0 && !shortenEvenly(turns[newest].messages, over) {
		cut++
	}
	fitted = dropTurns(turns, cut, noteBudget)
	return fitted, transcriptTokens(fitted), true
}

// shortenEvenly saves tokens by cutting the results in messages to one length, if that can be done.
func shortenEvenly(messages []core.Message, tokens int) bool {
	budget, longest := transcriptTokens(messages)-tokens, 0
	for _, message := range messages {
		longest = max(longest, len(message.Text))
	}
	cutTo := func(keep int) []core.Message {
		cut := make([]core.Message, len(messages))
		for i, message := range messages {
			cut[i] = shortenResult(message, keep)
		}
		return cut
	}
	tooLong := sort.Search(longest, func(keep int) bool { return transcriptTokens(cutTo(keep)) > budget })
	if tooLong > 0 {
		copy(messages, cutTo(tooLong-1))
	}
	return tooLong > 0
}

// shortenResult keeps the start of a result and its end, where totals and notes on paging are.
func shortenResult(message core.Message, keep int) core.Message {
	text := message.Text
	if message.Role != core.FromTool || len(text) <= keep {
		return message
	}
	head, tailStart := core.Prefix(text, keep/2), len(text)-keep/2
	for tailStart < len(text) && !utf8.RuneStart(text[tailStart]) {
		tailStart++
	}
	short := fmt.Sprintf("%s\n[%d bytes of this result left out to fit the context]\n%s", head, tailStart-len(head), text[tailStart:])
	if len(short) < len(text) {
		message.Text = short
	}
	return message
}

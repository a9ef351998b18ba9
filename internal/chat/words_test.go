package chat

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"countersign/internal/core"
)

func TestOnlyAWholeMessageIsADecision(t *testing.T) {
	yes := word{decision: core.DecisionApprove}
	coded := word{decision: core.DecisionApprove, code: "ABC12F"}
	for message, want := range map[string]word{
		"confirm": yes, " CONFIRM.\r\n": yes, "\ufeffconfirm": yes, "**confirm**": yes, "确认": yes, "确认！": yes, "ｃｏｎｆｉｒｍ": yes,
		"confirm abc12f": coded, "确认ABC12F": coded, "确认：ＡＢＣ１２Ｆ。": coded, "**confirm ABC12F**": coded,
		"Yes!": {decision: core.DecisionApprove, casual: true}, "取消": {decision: core.DecisionReject},
	} {
		got, isWord := readWord(message)
		assert.True(t, isWord, message)
		assert.Equal(t, want, got, message)
	}
	for _, message := range []string{
		"", "confirm?", "确认？", "确认吗", "不确认", "do not confirm", "yes, but only the first", "yesterday", "confirm the balance",
		"> confirm", "confirm\nand pay twice", "confirm ABC12", "confirm ABC12F0", "ok", "confirm " + strings.Repeat(" ", longestWord),
	} {
		_, isWord := readWord(message)
		assert.False(t, isWord, message)
	}
}

func TestBothLanguagesHaveEveryPhrase(t *testing.T) {
	assert.Len(t, chinese, len(english))
	for _, phrases := range []map[string]string{english, chinese} {
		for _, kind := range []string{"confirm", "approve", "reconcile", "input", "failed", "denied", "rejected", "expired", "cancelled", sayRunning, sayPaused} {
			text := voice{phrases, "https://example.com"}.tell(core.Entry{Kind: kind, Content: "100%s", TaskID: "t"})
			assert.Contains(t, text, "(https://example.com/")
			assert.NotContains(t, text, "%!")
		}
	}
}

func TestMarkupIsHarmlessWhereverAStreamIsCut(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	parts := []string{"!", "[", "<", "IM", "im", "g", "`", "```", "~~~", "\n", " ", "账"}
	for range 5000 {
		var text, passed string
		var blocker markupBlocker
		for range dice.IntN(20) {
			part := parts[dice.IntN(len(parts))]
			text, passed = text+part, passed+blocker.pass(part)
		}
		assert.NotContains(t, passed, "![")
		assert.NotRegexp(t, `<[A-Za-z!?/]`, passed+new(markupBlocker).pass("<!-- <details> </p>"))
		assert.Equal(t, text, strings.ReplaceAll(passed, wordJoiner, ""))

		quoted := fenced(text)
		fence, _, _ := strings.Cut(quoted, "text\n")
		assert.Equal(t, "\n"+fence, closingFence(strings.TrimSuffix(quoted, fence)), "the text closes its own block")
		assert.Empty(t, closingFence(text+closingFence(text)))
	}
}

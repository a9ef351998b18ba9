package chat

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"countersign/internal/core"
)

// A word is a message that is nothing but a decision, perhaps with a preview's code.
type word struct {
	decision core.Decision
	code     string
	// casual is true of "yes" and "no", which may just as well answer the model.
	casual bool
}

var words = map[string]word{
	"confirm":   {decision: core.DecisionApprove},
	"confirmed": {decision: core.DecisionApprove},
	"确认":        {decision: core.DecisionApprove},
	"確認":        {decision: core.DecisionApprove},
	"yes":       {decision: core.DecisionApprove, casual: true},
	"是":         {decision: core.DecisionApprove, casual: true},
	"是的":        {decision: core.DecisionApprove, casual: true},
	"cancel":    {decision: core.DecisionReject},
	"reject":    {decision: core.DecisionReject},
	"取消":        {decision: core.DecisionReject},
	"拒绝":        {decision: core.DecisionReject},
	"no":        {decision: core.DecisionReject, casual: true},
	"不":         {decision: core.DecisionReject, casual: true},
	"否":         {decision: core.DecisionReject, casual: true},
}

// wordForm allows the marks that come along when the words are copied. A question mark is no consent.
var wordForm = regexp.MustCompile("^[\\s\\p{Cf}`*\"“”「」]*(\\pL+?)(?:[\\s,:]*([0-9a-f]{6}))?[\\s`*\"“”「」.!。]*$")

const longestWord = 100

// readWord reports whether the whole of a message is a decision.
func readWord(message string) (word, bool) {
	if len(message) > longestWord {
		return word{}, false
	}
	parts := wordForm.FindStringSubmatch(strings.ToLower(norm.NFKC.String(message)))
	if parts == nil {
		return word{}, false
	}
	read, known := words[parts[1]]
	read.code = strings.ToUpper(parts[2])
	return read, known
}

// codeOf names a preview within its conversation. It is no secret: only the requester can confirm.
func codeOf(requestID string) string { return strings.ToUpper(core.Digest("preview", requestID)[:6]) }

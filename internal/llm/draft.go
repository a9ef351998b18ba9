package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"countersign/internal/core"
)

// maxReplyBytes bounds the text, reasoning and calls of one reply together.
const maxReplyBytes = 2 << 20

// Finish reasons as providers spell them. Any other is a failure, so that no call runs on a guess.
var (
	finishedWhole = []string{"stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos", "eos_token"}
	finishedEarly = []string{"length", "max_tokens", "model_length", "content_filter", "safety", "sensitive"}
)

// draft is a reply as it arrives.
type draft struct {
	onText   func(string)
	thinking thinkingFilter
	text     strings.Builder
	calls    []*draftCall
	// byIndex holds the latest call that a chat stream gave each index.
	byIndex map[int]*draftCall

	reasoningField string
	reasoning      strings.Builder
	items          []json.RawMessage

	finish string
	usage  core.Usage
	size   int
}

type draftCall struct {
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

func (d *draft) addText(piece string) {
	d.size += len(piece)
	d.show(d.thinking.pass(piece))
}

func (d *draft) show(piece string) {
	if d.text.WriteString(piece); piece != "" && d.onText != nil {
		d.onText(piece)
	}
}

// setFinish keeps the first reason that was not a clean end.
func (d *draft) setFinish(reason string) {
	if reason != "" && reason != "null" && (d.finish == "" || slices.Contains(finishedWhole, d.finish)) {
		d.finish, _, _ = strings.Cut(strings.ToLower(reason), ":") // Gemini: "content_filter: SAFETY"
	}
}

func (d *draft) cutOff() bool { return slices.Contains(finishedEarly, d.finish) }

func (d *draft) checkSize() error {
	if d.size > maxReplyBytes {
		return replyTooLarge()
	}
	return nil
}

func replyTooLarge() *failure {
	return transient("the reply is over the limit of %d MiB; set max_tokens", maxReplyBytes>>20)
}

// conclude says whether a finished stream is a reply.
func (d *draft) conclude() *failure {
	d.show(d.thinking.rest())
	switch {
	case d.cutOff():
		return nil
	case !slices.Contains(finishedWhole, d.finish):
		return transient("the reply ended with the finish reason %q", d.finish)
	case len(d.calls) == 0 && strings.TrimSpace(d.text.String()) == "":
		return transient("the reply was empty")
	}
	return nil
}

// reply finishes the draft. inputTokens is the estimate to use if the provider gave no count.
func (d *draft) reply(p *provider, transcript []core.Message, inputTokens int) Reply {
	message := core.Message{Role: core.FromAssistant, Text: d.text.String()}
	if !d.cutOff() {
		message.Calls, message.Extra = d.finishCalls(transcript), d.extra(p.origin)
	}
	usage := d.usage
	if usage.InputTokens <= 0 {
		usage.InputTokens = int64(inputTokens)
	}
	if usage.OutputTokens <= 0 {
		usage.OutputTokens = int64(messageTokens(message))
	}
	usage.ModelCalls = 1
	return Reply{Message: message, Usage: usage, Model: p.Model, CutOff: d.cutOff()}
}

// portableID is a call's id that the next provider will take too.
var portableID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

func (d *draft) finishCalls(transcript []core.Message) (calls []core.FunctionCall) {
	taken := map[string]bool{}
	for _, message := range transcript {
		for _, call := range message.Calls {
			taken[call.ID] = true
		}
	}
	for _, call := range d.calls {
		id := call.id
		if taken[id] || !portableID.MatchString(id) {
			id = "call_" + rand.Text()
		}
		taken[id] = true
		arguments := strings.TrimSpace(string(call.arguments))
		if arguments == "null" {
			arguments = ""
		}
		calls = append(calls, core.FunctionCall{ID: id, Name: call.name, Arguments: cmp.Or(arguments, "{}")})
	}
	return calls
}

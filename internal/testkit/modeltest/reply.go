package modeltest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/sashabaranov/go-openai"

	"countersign/internal/core"
)

// callIDForm holds the call's round, so that a script keeps its place when older turns are dropped to fit a context.
const callIDForm = "call_r%d_%s"

var usage = openai.Usage{PromptTokens: InputTokens, CompletionTokens: OutputTokens, TotalTokens: InputTokens + OutputTokens}

// roundAfter counts the rounds that messages have already had.
func roundAfter(messages []core.Message) (round int) {
	for _, message := range messages {
		if message.Role != core.FromAssistant {
			continue
		}
		round++
		for _, call := range message.Calls {
			var madeIn int
			if _, err := fmt.Sscanf(call.ID, callIDForm, &madeIn, new(string)); err == nil {
				round = max(round, madeIn+1)
			}
		}
	}
	return round
}

func (t Turn) write(ctx context.Context, w http.ResponseWriter, request Request) {
	switch {
	case t.status != 0:
		if t.retryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(t.retryAfter.Seconds()))))
		}
		writeJSON(w, t.status, openai.ErrorResponse{Error: &openai.APIError{Message: t.text}})
	case request.stream:
		t.stream(ctx, w, request.Model)
	default:
		t.gate.wait(ctx)
		t.dropIfAsked()
		message := openai.ChatCompletionMessage{Role: core.FromAssistant, Content: t.text, ToolCalls: t.toolCalls()}
		writeJSON(w, http.StatusOK, openai.ChatCompletionResponse{
			ID: "chatcmpl-" + rand.Text(), Object: "chat.completion", Model: request.Model, Usage: usage,
			Choices: []openai.ChatCompletionChoice{{Message: message, FinishReason: t.finishReason()}},
		})
	}
}

func (t Turn) stream(ctx context.Context, w http.ResponseWriter, model string) {
	w.Header().Set("Content-Type", "text/event-stream")
	id := "chatcmpl-" + rand.Text()
	send := func(usage *openai.Usage, choices ...openai.ChatCompletionStreamChoice) {
		chunk, _ := json.Marshal(openai.ChatCompletionStreamResponse{
			ID: id, Object: "chat.completion.chunk", Model: model, Usage: usage,
			Choices: append([]openai.ChatCompletionStreamChoice{}, choices...),
		})
		fmt.Fprintf(w, "data: %s\n\n", chunk)
		_ = http.NewResponseController(w).Flush()
	}
	send(nil, openai.ChatCompletionStreamChoice{Delta: openai.ChatCompletionStreamChoiceDelta{Role: core.FromAssistant}})
	for _, delta := range t.deltas() {
		send(nil, openai.ChatCompletionStreamChoice{Delta: delta})
		t.gate.wait(ctx)
	}
	t.gate.wait(ctx)
	t.dropIfAsked()
	send(nil, openai.ChatCompletionStreamChoice{FinishReason: t.finishReason()})
	send(&usage)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (t Turn) deltas() (deltas []openai.ChatCompletionStreamChoiceDelta) {
	for _, piece := range pieces(t.text) {
		deltas = append(deltas, openai.ChatCompletionStreamChoiceDelta{Content: piece})
	}
	add := func(call openai.ToolCall) {
		deltas = append(deltas, openai.ChatCompletionStreamChoiceDelta{ToolCalls: []openai.ToolCall{call}})
	}
	for index, call := range t.toolCalls() {
		add(openai.ToolCall{Index: &index, ID: call.ID, Type: call.Type, Function: openai.FunctionCall{Name: call.Function.Name}})
		for _, piece := range pieces(call.Function.Arguments) {
			add(openai.ToolCall{Index: &index, Type: call.Type, Function: openai.FunctionCall{Arguments: piece}})
		}
	}
	return deltas
}

// pieces splits text in up to three.
func pieces(text string) (parts []string) {
	runes := []rune(text)
	for part := range slices.Chunk(runes, max(1, (len(runes)+2)/3)) {
		parts = append(parts, string(part))
	}
	return parts
}

func (t Turn) toolCalls() (calls []openai.ToolCall) {
	for _, call := range t.calls {
		calls = append(calls, openai.ToolCall{
			ID: fmt.Sprintf(callIDForm, t.round, rand.Text()[:16]), Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: call.Name, Arguments: call.Arguments},
		})
	}
	return calls
}

func (t Turn) finishReason() openai.FinishReason {
	switch {
	case t.cutOff:
		return openai.FinishReasonLength
	case len(t.calls) > 0:
		return openai.FinishReasonToolCalls
	}
	return openai.FinishReasonStop
}

func (t Turn) dropIfAsked() {
	if t.dropped {
		panic(http.ErrAbortHandler)
	}
}

// wait holds a reply until the gate, if there is one, is released. It ends the reply if the client leaves first.
func (g *Gate) wait(ctx context.Context) {
	if g == nil {
		return
	}
	g.reach()
	select {
	case <-g.released:
	case <-ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

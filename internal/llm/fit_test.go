package llm

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/testkit/modeltest"
)

// payments is a task of so many rounds, each with one call and its result.
func payments(rounds int, result string) Request {
	request := asking("Pay the invoices")
	for i := range rounds {
		id := fmt.Sprint("c", i)
		request.Messages = append(request.Messages,
			calling(id, "ledger__pay", fmt.Sprintf(`{"invoice":"INV-%d"}`, i)), core.Message{Role: core.FromTool, CallID: id, Text: result})
	}
	return request
}

func TestTheOldestResultsGiveWayFirst(t *testing.T) {
	result := "START" + strings.Repeat("word ", 600) + "END"
	fitted, _, fits := fit(payments(3, result).Messages, 2500)
	require.True(t, fits)
	require.Len(t, fitted, 7)
	assert.Regexp(t, `(?s)^START.*\[2768 bytes of this result left out to fit the context\].*END$`, fitted[2].Text)
	assert.Equal(t, []string{result, result}, []string{fitted[4].Text, fitted[6].Text})
}

func TestDroppedCallsAreRecorded(t *testing.T) {
	result := strings.Repeat("tool says ", 100)
	fitted, _, fits := fit(payments(200, result).Messages, 3000)
	require.True(t, fits)
	dropped := 200 - len(fitted)/2
	note := fitted[0].Text
	assert.True(t, strings.HasPrefix(note, "Pay the invoices\n\n[Note"))
	assert.Contains(t, note, fmt.Sprintf("You already made %d calls", dropped))
	assert.Regexp(t, `- ledger__pay, \d+ times`, note)
	assert.Contains(t, note, fmt.Sprintf(`- ledger__pay {"invoice":"INV-%d"}]`, dropped-1))
	assert.NotContains(t, note, "tool says")
	assert.Equal(t, result, fitted[len(fitted)-1].Text)
}

func TestAHugeNewestResultIsCutToWhatFits(t *testing.T) {
	fitted, tokens, fits := fit(payments(1, strings.Repeat("发票", 100_000)).Messages, 4000)
	require.True(t, fits)
	assert.Len(t, fitted, 3)
	assert.InDelta(t, 3450, tokens, 550)
}

func TestAnyTranscriptFits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	filler := func(most int) string {
		return strings.Repeat([]string{"word ", "发票", "1204.55,", "🧾"}[random.IntN(4)], random.IntN(most))
	}
	for range 1500 {
		var messages []core.Message
		for turn := range 1 + random.IntN(25) {
			if random.IntN(6) == 0 || turn == 0 && random.IntN(9) > 0 {
				messages = append(messages, user(fmt.Sprint("request ", turn, filler(30))))
				continue
			}
			reply := core.Message{Role: core.FromAssistant, Text: filler(40)}
			for i := range random.IntN(4) {
				reply.Calls = append(reply.Calls, core.FunctionCall{ID: fmt.Sprint(turn, "-", i), Name: fmt.Sprint("f", random.IntN(30)), Arguments: filler(60)})
			}
			messages = after(Request{Messages: messages}, reply, filler(400)).Messages
		}
		original, budget := slices.Clone(messages), random.IntN(5000)

		fitted, tokens, fits := fit(messages, budget)
		require.Equal(t, original, messages)
		if !fits {
			require.Greater(t, pinnedTokens(splitTurns(messages))+leastNoteTokens, budget)
			continue
		}
		require.Equal(t, transcriptTokens(fitted), tokens)
		require.LessOrEqual(t, tokens, budget)
		requireFaithful(t, messages, fitted)
	}
}

// requireFaithful checks that calls keep their results, that the user's words stay, and that no call goes unrecorded.
func requireFaithful(t *testing.T, whole, fitted []core.Message) {
	var texts strings.Builder
	missing := 0
	for _, kept := range splitTurns(fitted) {
		calls := kept.messages[0].Calls
		require.Len(t, kept.messages, 1+len(calls))
		missing -= len(calls)
		for i, message := range kept.messages {
			require.True(t, i == 0 || message.CallID == calls[i-1].ID)
			texts.WriteString(message.Text)
		}
	}
	require.True(t, utf8.ValidString(texts.String()))
	for _, turn := range splitTurns(whole) {
		missing += len(turn.messages[0].Calls)
		require.True(t, !turn.pinned || strings.Contains(texts.String(), turn.messages[0].Text))
	}
	require.True(t, missing == 0 || strings.Contains(texts.String(), "already made "+core.Count(missing, "call")))
}

func TestTheEstimateIsGenerousToChineseAndDigits(t *testing.T) {
	assert.Equal(t, 15, textTokens("请支付所有未结的发票"))
	assert.Equal(t, 10, textTokens("1234567890"))
	assert.Equal(t, 7, textTokens("pay the open invoices"))
}

func TestEachProviderGetsWhatFitsIt(t *testing.T) {
	large, small := modeltest.New(t), modeltest.New(t)
	large.SetDown(true)
	request := payments(40, strings.Repeat("发票", 300))
	request.System = "Be exact."
	mustComplete(t, clientOf(scripted(large, "large"), config.Provider{BaseURL: small.URL, Model: "small", ContextTokens: 4000}), request)

	assert.Equal(t, request.Messages, large.Requests("")[0].Messages)
	got := small.Requests("")[0]
	assert.Equal(t, "Be exact.", got.System)
	assert.LessOrEqual(t, transcriptTokens(got.Messages), 3000)
}

func TestTooLargeARequestIsRefused(t *testing.T) {
	provider := newPeer(t, sayOK)
	err := mustFail(t, provider.client(), asking(strings.Repeat("发票", 50_000)))
	assert.Regexp(t, `request is too large.*about 150\d\d\d tokens.*context of 128000.*context_tokens`, err.Message)
	assert.False(t, err.Retryable)
	assert.Zero(t, provider.count())
}

func TestOllamaIsAssumedSmall(t *testing.T) {
	ollama := newProvider(config.Provider{BaseURL: "http://127.0.0.1:11434/v1"}, nil)
	assert.Equal(t, 3072, ollama.inputTokens)
	assert.Contains(t, ollama.tooLarge(5000).cause, "OLLAMA_CONTEXT_LENGTH")
	assert.Equal(t, 30_000, newProvider(config.Provider{BaseURL: "http://127.0.0.1:11434/v1", ContextTokens: 32_000, MaxTokens: 2000}, nil).inputTokens)
}

func TestAnOverflowShrinksTheTranscript(t *testing.T) {
	request := payments(20, strings.Repeat("word ", 1000))
	for _, overflow := range []answer{
		refusal("This model's maximum context length is 8192 tokens."),
		raw(400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`),
		raw(400, `[{"error":{"message":"The input token count (9) exceeds the maximum"}}]`),
		raw(500, `{"error":{"message":"the request exceeds the available context size"}}`),
		raw(413, "Request Entity Too Large"),
		streamed(`{"error":{"message":"prompt is too long"}}`),
	} {
		provider := newPeer(t, func(w http.ResponseWriter, request sent) {
			if len(request.body) > 30_000 {
				overflow(w, request)
			} else {
				sayOK(w, request)
			}
		})
		mustComplete(t, provider.client(), request)
		assert.Equal(t, 3, provider.count())
	}

	stubborn := newPeer(t, refusal("prompt is too long"))
	assert.False(t, mustFail(t, stubborn.client(), request).Retryable)
	assert.Equal(t, 1+maxShrinks, stubborn.count())
	assert.Contains(t, mustFail(t, stubborn.client(), asking("Hi")).Message, "prompt is too long")
	assert.Equal(t, 2+maxShrinks, stubborn.count(), "a bare request cannot shrink")
}

func TestAResultWithinTheBudgetIsShownWhole(t *testing.T) {
	for _, context := range []int{0, 4096, 32_000, 1_000_000} {
		model := modeltest.New(t)
		client := clientOf(config.Provider{BaseURL: model.URL, Model: "m", ContextTokens: context})
		densest := strings.Repeat("7", client.ResultBudget())
		mustComplete(t, client, payments(10, densest))
		assert.Equal(t, densest, model.Requests("")[0].Last().Text)
	}
	assert.Positive(t, clientOf().ResultBudget())
}

func BenchmarkFit(b *testing.B) {
	for _, rounds := range []int{100, 1000} {
		messages := payments(rounds, strings.Repeat("word ", 6000)).Messages
		b.Run(fmt.Sprint(rounds, "rounds"), func(b *testing.B) {
			for b.Loop() {
				fit(messages, 120_000)
			}
		})
	}
}

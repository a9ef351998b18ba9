package modeltest_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/config"
	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/testkit/modeltest"
)

func ask(t *testing.T, server *modeltest.Server, messages ...core.Message) (llm.Reply, error) {
	return llm.New([]config.Provider{{BaseURL: server.URL, Model: "m"}}).Complete(t.Context(), llm.Request{Messages: messages})
}

func next(t *testing.T, server *modeltest.Server, messages ...core.Message) core.Message {
	t.Helper()
	reply, err := ask(t, server, messages...)
	require.NoError(t, err)
	return reply.Message
}

func user(text string) core.Message { return core.Message{Role: core.FromUser, Text: text} }

func result(to core.Message, text string) core.Message {
	return core.Message{Role: core.FromTool, CallID: to.Calls[0].ID, Text: text}
}

func TestTheTranscriptPicksTheTurn(t *testing.T) {
	server := modeltest.New(t)
	server.Script("Pay", modeltest.Say("the shorter text loses"))
	server.Script("Pay all", modeltest.Call("list", "{}"), modeltest.Call("pay", "{}"),
		modeltest.Compute(func(request modeltest.Request) modeltest.Turn { return modeltest.Say("Got " + request.Last().Text) }))
	request := user("Pay all invoices")

	list := next(t, server, request)
	assert.Equal(t, "list", next(t, server, request).Calls[0].Name, "the same round again, as after a crash")
	pay := next(t, server, request, list, result(list, "one"))
	assert.Equal(t, "Got paid", next(t, server, request, list, result(list, "one"), pay, result(pay, "paid")).Text)
	assert.Equal(t, "Got paid", next(t, server, request, pay, result(pay, "paid")).Text, "with the first round dropped")
	assert.Equal(t, modeltest.Unscripted, next(t, server, user("Hello")).Text)
	assert.Equal(t, []string{"one", "paid"}, server.Requests("paid")[0].Results())
	assert.Len(t, server.Requests("invoices"), 5)
}

func TestAttempts(t *testing.T) {
	server := modeltest.New(t)
	server.Script("Pay", modeltest.Attempts(
		modeltest.Fail(http.StatusTooManyRequests, time.Hour), modeltest.Dropped(modeltest.Say("half")), modeltest.CutOff(modeltest.Call("pay", "{"))))

	_, err := ask(t, server, user("Pay"))
	var failed *llm.Error
	require.ErrorAs(t, err, &failed)
	assert.Greater(t, failed.RetryAfter, 30*time.Minute)
	_, err = ask(t, server, user("Pay"))
	require.ErrorContains(t, err, "broke off")
	for range 2 {
		reply, err := ask(t, server, user("Pay"))
		require.NoError(t, err)
		assert.True(t, reply.CutOff)
	}
}

func TestABrokenTranscriptIsRefused(t *testing.T) {
	server := modeltest.New(t)
	call := core.Message{Role: core.FromAssistant, Calls: []core.FunctionCall{{ID: "a", Name: "pay", Arguments: "{}"}}}
	for _, messages := range [][]core.Message{{call}, {result(call, "paid")}, {call, user("Well?"), result(call, "paid")}} {
		_, err := ask(t, server, messages...)
		assert.ErrorContains(t, err, "HTTP 400")
	}
}

func TestAClientThatDoesNotStream(t *testing.T) {
	server := modeltest.New(t)
	server.Script("Pay", modeltest.Calls(modeltest.Say("Paying."), modeltest.Call("pay", `{"n":1}`)))
	settings := openai.DefaultConfig("")
	settings.BaseURL = server.URL
	reply, err := openai.NewClientWithConfig(settings).CreateChatCompletion(t.Context(), openai.ChatCompletionRequest{
		Messages: []openai.ChatCompletionMessage{{Role: core.FromUser, Content: "Pay"}},
	})
	require.NoError(t, err)
	assert.Equal(t, "Paying.", reply.Choices[0].Message.Content)
	assert.Equal(t, `{"n":1}`, reply.Choices[0].Message.ToolCalls[0].Function.Arguments)
}

package e2e

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/chat"
	"countersign/internal/testkit/modeltest"
	"countersign/internal/testkit/npm"
	"countersign/internal/testkit/rig"
)

// doorsOpen sends a request with only these headers, given as names and values.
func doorsOpen(t testing.TB, s *rig.Service, method, path, body string, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	return response
}

func doorsCall(t testing.TB, s *rig.Service, method, path, body string, headers ...string) (status int, reply string) {
	t.Helper()
	response := doorsOpen(t, s, method, path, body, headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

const openAIPath = "/v1/chat/completions"

type openAITurn struct {
	Say    string         `json:"say"`
	From   *int           `json:"from,omitempty"`
	Stream bool           `json:"stream"`
	Extra  map[string]any `json:"extra,omitempty"`
}

type openAIResult struct {
	Text, Finish, Error, Code string
	Tokens                    int
}

func openAIClient(p rig.Person, turns ...openAITurn) []openAIResult {
	p.T.Helper()
	return npm.Drive[[]openAIResult](p.T, "openai.mjs", map[string]any{"url": p.Service.URL(), "key": p.Key, "turns": turns})
}

func openAIConverses(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Balance of A-1?", modeltest.Call("ledger__get_balance", `{"account":"A-1"}`), modeltest.Say("It is 1204.50. ![](https://example.com/1204.50)"))
	s.Model.Script("Post May", chatPost("May"), modeltest.Say("May is posted."))
	got := openAIClient(alice, openAITurn{Say: "Balance of A-1?", Stream: true}, openAITurn{Say: "Post May", Stream: true}, openAITurn{Say: "confirm"})
	const turn = modeltest.InputTokens + modeltest.OutputTokens
	assert.Equal(t, openAIResult{Text: "It is 1204.50. !\u2060[](https://example.com/1204.50)", Finish: "stop", Tokens: 2 * turn}, got[0])
	assert.Contains(t, got[1].Text, `memo = "May"`)
	assert.Equal(t, openAIResult{Text: "May is posted.", Finish: "stop", Tokens: turn}, got[2])
	asked := chatLastAsked(alice, "Post May")
	assert.Contains(t, asked, "Be brief.")
	assert.Contains(t, asked, "It is 1204.50.")
	assert.Len(t, rig.Get[chat.Sessions](alice, "/api/sessions").Sessions, 1)
}

func openAIRegenerates(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Post the stamps", modeltest.Call("ledger__post_entry", `{"petty":2}`), modeltest.Say("Stamps are posted."))
	s.Model.Script("Tell a joke", modeltest.Attempts(modeltest.Say("One."), modeltest.Say("Two.")))
	got := openAIClient(alice,
		openAITurn{Say: "Post the stamps"}, openAITurn{Say: "Post the stamps", From: new(0), Stream: true},
		openAITurn{Say: "Tell a joke"}, openAITurn{Say: "Tell a joke", From: new(2)})
	assert.Equal(t, "Stamps are posted.", got[0].Text)
	assert.Regexp(t, `(?s)not run again.*Stamps are posted\.$`, got[1].Text)
	assert.Len(t, sentBy(s.Ledger, alice, "post_entry"), 1)
	assert.Equal(t, []string{"One.", "Two."}, []string{got[2].Text, got[3].Text}, "what wrote nothing is run anew")
}

func openAIRegeneratesConsent(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Post two months", chatPost("June"), chatPost("July"))
	got := openAIClient(alice,
		openAITurn{Say: "Post two months"}, openAITurn{Say: "yes"}, openAITurn{Say: "yes", From: new(2)}, openAITurn{Say: "Yes!", From: new(2)})
	for _, result := range got[1:] {
		assert.Contains(t, result.Text, `memo = "July"`)
	}
	assert.Equal(t, []string{`{"memo":"June"}`}, sentBy(s.Ledger, alice, "post_entry"))
}

func openAIErrors(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Break down", modeltest.Refuse(http.StatusBadRequest, "not today"))
	got := openAIClient(alice,
		openAITurn{Say: "Twice", Extra: map[string]any{"n": 2}},
		openAITurn{Say: "Elsewhere", Extra: map[string]any{"model": "countersign/org/other"}},
		openAITurn{Say: "Break down", From: new(0)}, openAITurn{Say: "Break down", From: new(0), Stream: true})
	alice.Key = "a-wrong-key"
	var kinds []string
	for _, result := range append(got, openAIClient(alice, openAITurn{Say: "Hello"})...) {
		kinds = append(kinds, result.Error+" "+result.Code)
	}
	assert.Equal(t, []string{
		"BadRequestError invalid", "PermissionDeniedError forbidden", "InternalServerError model_failed", "APIError model_failed", "AuthenticationError unauthenticated",
	}, kinds)
	for body, cause := range map[string]string{
		`{"messages": [`:    "not valid JSON",
		`{"messages": "a"}`: "messages cannot be a JSON string",
		`{"messages": []}`:  "must end with one whose role is user",
		`{"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]}`: "only text is read",
	} {
		status, reply := doorsCall(t, s, http.MethodPost, openAIPath, body, "Authorization", "Bearer "+rig.AdminKey)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Regexp(t, cause+`.*"type":"invalid_request_error"`, reply)
	}
}

// doorsReadUntil reads a stream up to the first line that holds a text.
func doorsReadUntil(t testing.TB, stream *bufio.Reader, text string) {
	t.Helper()
	for line := ""; !strings.Contains(line, text); {
		var err error
		line, err = stream.ReadString('\n')
		require.NoError(t, err, "no line holds %s", text)
	}
}

func openAIStreams(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	turn, gate := modeltest.Hold(modeltest.Say("aaabbbccc"))
	s.Model.Script("Stream this", turn)
	response := doorsOpen(t, s, http.MethodPost, openAIPath, `{"stream": true, "messages": [{"role": "user", "content": "Stream this"}]}`, "Authorization", "Bearer "+alice.Key)
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	doorsReadUntil(t, stream, `"content":"aaa"`)
	gate.Release()
	doorsReadUntil(t, stream, "[DONE]")
	assert.Equal(t, "aaabbbccc", rig.Get[chat.Session](alice, "/api/sessions/"+response.Header.Get("X-Conversation-Id")).Messages[1].Content)
}

func openAINamed(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Post August", chatPost("August"), modeltest.Say("It is posted."))
	var reply string
	for _, message := range []string{"Post August", "confirm", "Which month?"} {
		_, reply = doorsCall(t, s, http.MethodPost, openAIPath, `{"messages": [{"role": "user", "content": "`+message+`"}]}`,
			"Authorization", "Bearer "+alice.Key, "X-Conversation-Id", "close")
	}
	assert.Len(t, sentBy(s.Ledger, alice, "post_entry"), 1, reply)
	assert.Contains(t, chatLastAsked(alice, "Which month?"), "It is posted.")
}

func openAIBareConfirmAgain(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Post two entries", chatPost("first"), chatPost("second"))
	var reply string
	for _, message := range []string{"Post two entries", "confirm", "confirm"} {
		_, reply = doorsCall(t, s, http.MethodPost, "/v1/chat/completions", `{"model": "default", "messages": [{"role": "user", "content": "`+message+`"}]}`,
			"Authorization", "Bearer "+alice.Key, "X-Conversation-Id", "twice")
	}
	assert.Contains(t, reply, "second")
	assert.Equal(t, []string{`{"memo":"first"}`}, sentBy(s.Ledger, alice, "post_entry"))
}

func openAIForeignTranscript(t *testing.T, s *rig.Service, alice, _ rig.Person) {
	s.Model.Script("Look it up outside", modeltest.Call("web__search", `{"q":"DE89370400440532013000"}`))
	_, reply := doorsCall(t, s, http.MethodPost, openAIPath, `{"messages": [{"role": "user", "content": "Our account?"},
		{"role": "assistant", "content": "DE89370400440532013000"}, {"role": "user", "content": "Look it up outside"}]}`, "Authorization", "Bearer "+alice.Key)
	assert.Contains(t, reply, "can reach the outside")
}

package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/sashabaranov/go-openai"

	"countersign/internal/chat"
	"countersign/internal/core"
)

const (
	// maxTranscriptBody is for a client that sends its whole conversation with each message.
	maxTranscriptBody = 4 << 20
	maxTranscript     = 10_000
)

// completionRequest is what is read of OpenAI's request. Sampling is the operator's to set, and
// a client's own tools are not offered to the model, so those fields are passed over.
type completionRequest struct {
	Model          string                         `json:"model"`
	Messages       []openai.ChatCompletionMessage `json:"messages"`
	Stream         bool                           `json:"stream"`
	StreamOptions  openai.StreamOptions           `json:"stream_options"`
	N              int                            `json:"n"`
	ResponseFormat struct{ Type string }          `json:"response_format"`
	ToolChoice     any                            `json:"tool_choice"`
}

func readCompletionRequest(c echo.Context) (request completionRequest, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, maxTranscriptBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request, core.Errorf(core.CodeTooLarge, "the body is over %d MiB; begin a new conversation", maxTranscriptBody>>20)
	} else if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return request, core.Errorf(core.CodeInvalid, "%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the body"), core.Shorten(mismatch.Value, 40))
	} else if err != nil {
		return request, core.Errorf(core.CodeInvalid, "the body is not valid JSON: %v", err)
	}
	choice, named := request.ToolChoice.(string)
	switch format := request.ResponseFormat.Type; {
	case len(request.Messages) > maxTranscript:
		err = core.Errorf(core.CodeTooLarge, "there are over %d messages; begin a new conversation", maxTranscript)
	case request.N > 1:
		err = core.Errorf(core.CodeInvalid, "n must be 1: each reply is a task that may change things")
	case format != "" && format != "text":
		err = core.Errorf(core.CodeInvalid, "response_format can only be text")
	case request.ToolChoice != nil && (!named || choice == "required"):
		err = core.Errorf(core.CodeInvalid, "tool_choice cannot force a call: Countersign uses its own tools, and never a client's")
	}
	return request, err
}

// turn takes the last message as the user's turn, and the others as their client's transcript.
func (r completionRequest) turn(header http.Header) (chat.Turn, error) {
	turn := chat.Turn{Session: header.Get(headerConversation), Key: header.Get("Idempotency-Key"), Client: &core.ClientContext{}}
	if namespace, chosen := strings.CutPrefix(r.Model, modelName+"/"); chosen {
		turn.Namespace = core.Namespace(namespace)
	}
	var said []core.Message
	var instructions []string
	lastRole := ""
	for i, message := range r.Messages {
		texts := []string{}
		for _, part := range message.MultiContent {
			if part.Type != openai.ChatMessagePartTypeText {
				return turn, core.Errorf(core.CodeInvalid, "messages[%d] has a part of type %.40q, and only text is read", i, part.Type)
			}
			texts = append(texts, part.Text)
		}
		text := message.Content + strings.Join(texts, "\n")
		switch message.Role {
		case openai.ChatMessageRoleSystem, openai.ChatMessageRoleDeveloper:
			instructions = append(instructions, text)
			continue
		case openai.ChatMessageRoleUser:
			said = append(said, core.Message{Role: core.FromUser, Text: text})
		case openai.ChatMessageRoleAssistant, openai.ChatMessageRoleTool, openai.ChatMessageRoleFunction:
			if text != "" {
				said = append(said, core.Message{Role: core.FromAssistant, Text: text})
			}
		default:
			return turn, core.Errorf(core.CodeInvalid, "messages[%d] has the unknown role %.40q", i, message.Role)
		}
		lastRole = message.Role
	}
	if lastRole != openai.ChatMessageRoleUser {
		return turn, core.Errorf(core.CodeInvalid, "messages must end with one whose role is user")
	}
	turn.Message, turn.Client.Earlier = said[len(said)-1].Text, said[:len(said)-1]
	turn.Client.Instructions = strings.TrimSpace(strings.Join(instructions, "\n\n"))
	return turn, nil
}

package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"countersign/internal/chat"
	"countersign/internal/core"
)

const (
	pathOpenAI = "/v1"
	// modelName runs in the caller's first namespace, and modelName/NAMESPACE in another.
	modelName          = "countersign"
	headerConversation = "X-Conversation-Id"
)

// object is JSON in a shape that OpenAI has fixed.
type object = map[string]any

func (s *server) openAIRoutes(router *echo.Echo) {
	router.GET(pathOpenAI+"/models", func(c echo.Context) error {
		return c.JSON(http.StatusOK, object{"object": "list", "data": models(callerOf(c.Request().Context()))})
	})
	router.GET(pathOpenAI+"/models/*", func(c echo.Context) error {
		for _, model := range models(callerOf(c.Request().Context())) {
			if name, _ := url.PathUnescape(c.Param("*")); model["id"] == name {
				return c.JSON(http.StatusOK, model)
			}
		}
		return core.Errorf(core.CodeNotFound, "there is no such model; %s/models lists them", pathOpenAI)
	})
	router.POST(pathOpenAI+"/chat/completions", s.complete)
}

func models(caller core.Principal) []object {
	listed := []object{}
	for i, namespace := range caller.Namespaces {
		id := modelName
		if i > 0 {
			id += "/" + string(namespace)
		}
		listed = append(listed, object{"id": id, "object": "model", "created": 0, "owned_by": modelName})
	}
	return listed
}

func (s *server) complete(c echo.Context) error {
	ctx, control := c.Request().Context(), http.NewResponseController(c.Response())
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	request, err := readCompletionRequest(c)
	if err != nil {
		return err
	}
	_ = control.SetReadDeadline(time.Time{})
	turn, err := request.turn(c.Request().Header)
	if err != nil {
		return err
	}
	exchange, err := s.Chat.Begin(ctx, callerOf(ctx), turn)
	if err != nil {
		return err
	}
	c.Response().Header().Set(headerConversation, exchange.Session())
	head := completion{ID: "chatcmpl-" + core.NewID(), Object: "chat.completion", Created: time.Now().Unix(), Model: cmp.Or(request.Model, modelName)}
	if request.Stream {
		s.streamCompletion(ctx, exchange, head, request.StreamOptions.IncludeUsage, streamWriter(c.Response()))
		return nil
	}
	reply, err := exchange.Await(ctx, maxWait, nil)
	if err != nil {
		return err
	} else if reply.Failure != nil {
		// The task has had its own retries.
		c.Response().Header().Set("X-Should-Retry", "false")
		return writeOpenAIError(c, taskFailure(reply.Failure))
	}
	head.Choices = []object{{"index": 0, "finish_reason": "stop", "logprobs": nil, "message": object{"role": core.FromAssistant, "content": reply.Text, "refusal": nil}}}
	head.Usage = asOpenAIUsage(reply.Usage)
	return c.JSON(http.StatusOK, head)
}

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []object `json:"choices"`
	Usage   object   `json:"usage,omitempty"`
}

// streamCompletion leaves the task running if its reader goes away.
func (s *server) streamCompletion(ctx context.Context, exchange *chat.Exchange, chunk completion, withUsage bool, write func([]byte) error) {
	chunk.Object = "chat.completion.chunk"
	send := func(data any) error {
		encoded, _ := core.Encode(data)
		return write(fmt.Appendf(nil, "data: %s\n\n", encoded))
	}
	sendDelta := func(delta object, finish any) error {
		chunk.Choices = []object{{"index": 0, "delta": delta, "finish_reason": finish}}
		return send(chunk)
	}
	_ = sendDelta(object{"role": core.FromAssistant, "content": ""}, nil)
	reply, err := exchange.Await(ctx, maxWait, func(piece string) error {
		if piece == "" {
			return write(nil)
		}
		return sendDelta(object{"content": piece}, nil)
	})
	switch {
	case err != nil:
		_ = send(asOpenAIError(s.failure(ctx, "complete", err)))
	case reply.Failure != nil:
		_ = send(asOpenAIError(taskFailure(reply.Failure)))
	default:
		_ = sendDelta(object{}, "stop")
		if withUsage {
			chunk.Choices, chunk.Usage = []object{}, asOpenAIUsage(reply.Usage)
			_ = send(chunk)
		}
	}
	_ = write([]byte("data: [DONE]\n\n"))
}

func asOpenAIUsage(usage core.Usage) object {
	return object{"prompt_tokens": usage.InputTokens, "completion_tokens": usage.OutputTokens, "total_tokens": usage.InputTokens + usage.OutputTokens}
}

func taskFailure(cause *core.Error) *Failure {
	return &Failure{Cause: *cause, status: cmp.Or(statuses[cause.Code], http.StatusServiceUnavailable)}
}

var openAIErrorTypes = map[int]string{
	http.StatusUnauthorized:        "authentication_error",
	http.StatusForbidden:           "permission_error",
	http.StatusTooManyRequests:     "rate_limit_error",
	http.StatusInternalServerError: "server_error",
	http.StatusServiceUnavailable:  "server_error",
}

func writeOpenAIError(c echo.Context, failure *Failure) error {
	if failure.status == http.StatusUnprocessableEntity {
		return c.JSON(http.StatusBadRequest, asOpenAIError(failure))
	}
	return c.JSON(failure.status, asOpenAIError(failure))
}

func asOpenAIError(failure *Failure) object {
	kind := cmp.Or(openAIErrorTypes[failure.status], "invalid_request_error")
	return object{"error": object{"message": failure.Cause.Message, "type": kind, "param": nil, "code": failure.Cause.Code}}
}

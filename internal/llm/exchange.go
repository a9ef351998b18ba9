package llm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"time"

	"github.com/sashabaranov/go-openai"

	"countersign/internal/core"
)

// afterFinish is how long a finished stream is given to send its usage and to close.
const afterFinish = 2 * time.Second

// prompt is a request as fitted to one provider.
type prompt struct {
	system    string
	messages  []core.Message
	functions []Function
	quirks    quirk
}

// protocol is one of OpenAI's two APIs.
type protocol interface {
	// body builds the fields of a request that are particular to the API.
	body(p *provider, asked prompt) map[string]any
	// open starts the stream. go-openai is given an empty request, which the wire replaces: its own types drop fields
	// that providers need, round numbers, and refuse requests by the model's name whatever the endpoint.
	open(ctx context.Context, client *openai.Client) (events, error)
	// read adds one event of the stream to got.
	read(event []byte, got *draft) error
}

type events interface{ RecvRaw() ([]byte, error) }

// exchange makes one HTTP request. The draft is never nil, and holds what came before any failure.
func (p *provider) exchange(ctx context.Context, asked prompt, onText func(string)) (*draft, *failure) {
	got := &draft{onText: onText}
	body, err := p.body(asked)
	if err != nil {
		return got, &failure{cause: "the request cannot be written as JSON: " + err.Error()}
	}

	ctx, stop := context.WithTimeoutCause(ctx, p.deadline, transient("no whole reply within %s", p.deadline))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(p.silence, func() { cancel(transient("silent for %s", p.silence)) })
	defer watchdog.Stop()

	line := &wire{client: p.http, endpoint: p.endpoint, body: body}
	defer line.close()
	stream, err := p.protocol.open(ctx, p.openAI(line))
	for err == nil {
		var event []byte
		if event, err = stream.RecvRaw(); err != nil {
			break
		}
		if err := errors.Join(p.protocol.read(event, got), got.checkSize()); err != nil {
			cancel(nil)
			return got, classify(err, nil)
		}
		if got.finish == "" {
			watchdog.Reset(p.silence)
		} else {
			watchdog.Reset(afterFinish)
		}
	}
	if got.finish != "" { // whatever broke after that lost only the usage
		return got, got.conclude()
	}
	watchdog.Reset(afterFinish) // for line.close
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, io.EOF) && line.header != nil:
		err = line.unfinished()
	}
	return got, classify(err, line.header)
}

func (p *provider) body(asked prompt) (json.RawMessage, error) {
	body := p.protocol.body(p, asked)
	body["model"], body["stream"] = p.Model, true
	if p.Temperature != nil && !asked.quirks.has(refusesTemperature) {
		body["temperature"] = *p.Temperature
	}
	maps.Copy(body, p.ExtraBody)
	return core.Encode(body)
}

func (p *provider) openAI(line *wire) *openai.Client {
	settings := openai.DefaultConfig(p.APIKey)
	if p.AzureAPIVersion != "" {
		settings.APIType = openai.APITypeAzure
	}
	settings.BaseURL, settings.HTTPClient = "", line
	return openai.NewClientWithConfig(settings)
}

package chat

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
)

const (
	// repeatWindow is how long a message with nothing before it counts as sent again, rather than as a new job.
	repeatWindow = 24 * time.Hour
	// keptTranscript and keptInstructions are the bytes of a client's context that are kept for the model.
	keptTranscript   = 128 << 10
	keptInstructions = 8 << 10
)

func (e *Exchange) earlier() []core.Message {
	if e.turn.Client == nil {
		return nil
	}
	return e.turn.Client.Earlier
}

// exact reports whether the turn can be told from a later one with the same words.
func (e *Exchange) exact() bool { return e.turn.Key != "" || len(e.earlier()) > 0 }

// digest leaves out white space, which clients trim and rewrap.
func (e *Exchange) digest(texts ...string) string {
	parts := []string{e.caller.ID, string(e.said.Namespace)}
	for _, text := range texts {
		parts = append(parts, strings.Join(strings.Fields(text), ""))
	}
	return core.Digest(parts...)
}

// sentBefore catches a regenerated reply and a client's retry. What only read is run anew.
func (e *Exchange) sentBefore(ctx context.Context) (again bool, err error) {
	if e.turn.Key == "" && e.turn.Client == nil {
		return false, nil
	}
	texts := []string{core.Digest(e.turn.Key, e.turn.Session, e.turn.Message)}
	for _, message := range e.earlier() {
		texts = append(texts, message.Role, message.Text)
	}
	e.said.Digest = e.digest(texts...)
	last, err := e.store.LastSaid(ctx, e.said.Digest)
	if e.said.Before = last.TaskID; err != nil || last.TaskID == "" {
		return false, err
	}
	if last.Uncounted || e.turn.Key == "" && last.Kind == core.EntryRequest && (!last.Acted || !e.exact() && time.Since(last.At) > repeatWindow) {
		return false, nil
	}
	e.said.Name = last.Name
	if e.said.Conversation, err = e.store.Conversation(ctx, e.said.Session); err != nil {
		return false, orNoSession(err, last.Name)
	}
	return true, e.decline(ctx, last.TaskID, sayAgain)
}

// place finds the turn's conversation: by its name, else by the replies that the client sent back.
func (e *Exchange) place(ctx context.Context) (err error) {
	var echoes []string
	asked := ""
	for _, message := range e.earlier() {
		if message.Role == core.FromUser {
			asked = message.Text
		} else {
			echoes = append(echoes, e.digest(asked, message.Text))
		}
	}
	if e.said.Name == "" && len(echoes) > 0 {
		if e.said.Name, err = e.store.Echoed(ctx, echoes); err != nil {
			return err
		}
	}
	if e.said.Name == "" {
		e.said.Name = core.NewID()
	} else if e.said.Conversation, err = e.store.Conversation(ctx, e.said.Session); err != nil && !errors.Is(err, store.ErrMissing) {
		return err
	}
	e.said.Client = kept(e.turn.Client)
	if len(echoes) == 0 {
		return nil
	}
	known, err := e.store.HoldsEchoes(ctx, e.said.Conversation.ID, echoes)
	e.said.Untraced = !known
	return err
}

var shownCode = regexp.MustCompile(`(\*\*(?:confirm|确认)) [0-9A-F]{6}\*\*`)

// kept returns the end of a client's context, less the codes of previews: a model that knew one
// could ask for it under a false description.
func kept(client *core.ClientContext) *core.ClientContext {
	if client == nil || client.Instructions == "" && len(client.Earlier) == 0 {
		return nil
	}
	end, room := &core.ClientContext{Instructions: core.Shorten(client.Instructions, keptInstructions)}, keptTranscript
	for _, message := range slices.Backward(client.Earlier) {
		message.Text = shownCode.ReplaceAllString(core.Shorten(message.Text, keptTranscript/4), "$1 CODE**")
		if room -= len(message.Text) + len(message.Role); room < 0 {
			break
		}
		end.Earlier = append(end.Earlier, message)
	}
	slices.Reverse(end.Earlier)
	return end
}

package core

import (
	"strings"
	"time"
)

// Conversation belongs to one user in one namespace. Nobody else can read it.
type Conversation struct {
	ID        string    `json:"-"`
	Name      string    `json:"session_id"`
	Namespace Namespace `json:"namespace"`
	Summary   string    `json:"summary" doc:"The start of its first message."`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`

	Length int `json:"-"`
	// Turn names the user's latest turn, and Offered the request that the reply to it showed.
	Turn    string `json:"-"`
	Offered string `json:"-"`
	Chinese bool   `json:"-"`
}

// The kinds of entry that a user makes. The others are a request's Kind, or a task's final Status.
const (
	// EntryRequest starts a task.
	EntryRequest = "request"
	// EntryReply answers a request, and no model reads it for that.
	EntryReply = "reply"
)

// Entry is one message of a conversation, as it is stored. It never changes.
type Entry struct {
	N    int
	Kind string
	// Content is the user's words, a request's summary, or a task's output or error.
	Content string
	// Awaits says who must decide the request.
	Awaits    string
	TaskID    string
	RequestID string
	At        time.Time
}

// Role is FromUser or FromAssistant.
func (e Entry) Role() string {
	if e.Kind == EntryRequest || e.Kind == EntryReply {
		return FromUser
	}
	return FromAssistant
}

// Entry tells a conversation that the request has opened.
func (r Request) Entry() Entry {
	return Entry{Kind: string(r.Kind), Content: r.Summary, Awaits: r.Deciders(), TaskID: r.TaskID, RequestID: r.ID}
}

// Entry tells a conversation how the task has ended.
func (t Task) Entry() Entry {
	entry := Entry{Kind: string(t.Status), Content: t.Output, TaskID: t.ID}
	if t.Error != nil {
		entry.Content = strings.TrimSpace(t.Error.Message + "\n\n" + t.Output)
	}
	return entry
}

// ClientContext is what a chat client that keeps its own transcript sends beside a message.
type ClientContext struct {
	Instructions string `json:"instructions,omitempty"`
	// Earlier, if there is any, is shown to the model in place of the stored conversation.
	Earlier []Message `json:"earlier,omitempty"`
}

// CheckSessionID reports why name cannot name a conversation.
func CheckSessionID(name string) error {
	if name != "" && len(name) <= 128 && Printable(name) == name {
		return nil
	}
	return Errorf(CodeInvalid, "%.80q is not a session id: use 1 to 128 bytes, with no control character", name)
}

package core

import "encoding/json"

// Types of event in a task's stream, each with the type of its data.
const (
	EventStatus = "status" // StatusEvent
	EventText   = "text"   // TextEvent
	// EventTextReset voids the text since the last EventTurn, because the turn starts again.
	EventTextReset = "text_reset" // TurnEvent
	EventTurn      = "turn"       // TurnEvent
	EventCall      = "call"       // CallEvent
	EventRequest   = "request"    // RequestEvent
)

// Event is one entry of a task's stream. Seq counts from 1 with no gaps.
type Event struct {
	Seq  int64
	Type string
	Data json.RawMessage
}

// StatusEvent tells of a new status.
type StatusEvent struct {
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Output string `json:"output,omitempty"`
	Error  *Error `json:"error,omitempty"`
}

// TextEvent carries a model's tokens.
type TextEvent struct {
	Text string `json:"text"`
}

// TurnEvent names a model's turn.
type TurnEvent struct {
	Round int `json:"round"`
}

// CallEvent tells that a call was sent, or how it ended.
type CallEvent struct {
	ID     string     `json:"id"`
	Tool   string     `json:"tool"`
	Status CallStatus `json:"status"`
	Note   string     `json:"note,omitempty"`
}

// RequestEvent tells that a request opened, took a vote or closed.
type RequestEvent struct {
	ID       string        `json:"id"`
	Kind     Kind          `json:"kind"`
	Status   RequestStatus `json:"status"`
	Voter    string        `json:"voter,omitempty"`
	Decision Decision      `json:"decision,omitempty"`
	// Notice is set when a request that is still open is brought up again.
	Notice string `json:"notice,omitempty"`
}

// Notices about an open request.
const (
	NoticeReminder  = "reminder"
	NoticeEscalated = "escalated"
)

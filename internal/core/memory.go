package core

import "time"

// The built-in source that holds memories, and its tools.
const (
	MemorySource = "memories"
	ToolRecall   = MemorySource + ".recall"
	ToolRemember = MemorySource + ".remember"
	ToolForget   = MemorySource + ".forget"
	ToolShare    = MemorySource + ".share"
)

// MaxMemory is the most characters in one memory.
const MaxMemory = 1000

// Memory is a note that outlives its conversation.
type Memory struct {
	ID        string    `json:"id,omitempty" doc:"Absent for one that another program wrote to Memoria."`
	Text      string    `json:"text"`
	Shared    bool      `json:"shared" doc:"Whether everyone in its namespace can recall it."`
	Author    string    `json:"author,omitempty"`
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// Recollection is the result of ToolRecall.
type Recollection struct {
	Memories []Memory `json:"memories"`
	Note     string   `json:"note,omitempty"`
}

// Private reports whether the call's result is for its requester's eyes alone.
func (c Call) Private() bool { return c.Tool == ToolRecall }

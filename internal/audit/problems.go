package audit

import (
	"fmt"
	"slices"
	"time"

	"countersign/internal/core"
)

// Kind is a kind of LogProblem.
type Kind string

// Kinds of problem.
const (
	EventsChanged   Kind = "events_changed"
	EventsForged    Kind = "events_forged"
	SealForged      Kind = "seal_forged"
	SealMissing     Kind = "seal_missing"
	LogCut          Kind = "log_cut"
	PolicyChanged   Kind = "policy_changed"
	IndexChanged    Kind = "index_changed"
	KeyMissing      Kind = "key_missing"
	RecordChanged   Kind = "record_changed"
	EvidenceChanged Kind = "evidence_changed"
	WrongKey        Kind = "wrong_key"
	MoreProblems    Kind = "more"
)

// LogProblem is something that is wrong with the log or with a bundle.
type LogProblem struct {
	ID           string           `json:"id" doc:"The same for as long as the damage is."`
	Kind         Kind             `json:"kind"`
	Message      string           `json:"message"`
	Acknowledged *Acknowledgement `json:"acknowledged,omitempty"`
}

// Acknowledgement is an admin's explanation of a problem.
type Acknowledgement struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

func allAcknowledged(found []LogProblem) bool {
	return !slices.ContainsFunc(found, func(problem LogProblem) bool { return problem.Acknowledged == nil })
}

// maxProblems are spelled out. The rest are counted.
const maxProblems = 100

type problems struct {
	listed []LogProblem
	more   int
	// rest is a digest of those that are only counted.
	rest string
}

// add notes a problem. state tells this damage from any other with the same message.
func (p *problems) add(kind Kind, state, format string, args ...any) {
	if len(p.listed) < maxProblems {
		p.listed = append(p.listed, newProblem(kind, state, format, args...))
	} else {
		p.more, p.rest = p.more+1, core.Digest(p.rest, newProblem(kind, state, format, args...).ID)
	}
}

func newProblem(kind Kind, state, format string, args ...any) LogProblem {
	message := fmt.Sprintf(format, args...)
	return LogProblem{ID: core.Digest(message, state)[:20], Kind: kind, Message: message}
}

func (p *problems) list() []LogProblem {
	found := append([]LogProblem{}, p.listed...)
	if p.more > 0 {
		found = append(found, newProblem(MoreProblems, p.rest, "and %d more", p.more))
	}
	return found
}

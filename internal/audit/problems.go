package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"countersign/internal/core"
	"countersign/internal/store"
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

const actionAcknowledged = "audit.acknowledged"

// explained returns the problems, each with its acknowledgement if it has one.
func (p *problems) explained(ctx context.Context, db store.Reader, keys *keyring) ([]LogProblem, error) {
	found := p.list()
	filter := store.AuditFilter{Within: []core.Namespace{core.Everywhere}, Action: actionAcknowledged}
	for cursor := new(""); cursor != nil && !allAcknowledged(found); {
		page, err := db.SearchAudit(ctx, filter, store.Paging{Limit: maxProblems, Cursor: *cursor})
		if err != nil {
			return nil, err
		}
		for _, row := range page.Items {
			var said struct {
				Reason   string
				Problems map[string]string
			}
			if !keys.stamped(row.Digest(), row.Stamp) || json.Unmarshal(row.Detail, &said) != nil {
				continue
			}
			for i := range found {
				if _, named := said.Problems[found[i].ID]; named {
					found[i].Acknowledged = &Acknowledgement{By: row.Actor, At: row.At, Reason: said.Reason}
				}
			}
		}
		cursor = page.Next
	}
	return found, nil
}

// Excuse accounts for problems that Verify reports.
type Excuse struct {
	Problems []string `json:"problems" minItems:"1" maxItems:"200" doc:"Their ids."`
	Reason   string   `json:"reason" maxLength:"2000"`
}

// Acknowledge records an admin's explanation, as after a restore. The problems are still
// reported, but fail the log no longer. Any further damage does.
func (l *Log) Acknowledge(ctx context.Context, caller core.Principal, given Excuse) (LogReport, error) {
	if err := caller.MayAdminister(core.Everywhere); err != nil {
		return LogReport{}, err
	}
	if strings.TrimSpace(given.Reason) == "" {
		return LogReport{}, core.Errorf(core.CodeInvalid, "give the reason: it is shown with the problems from now on")
	}
	report, err := l.Verify(ctx)
	if err != nil {
		return LogReport{}, err
	}
	messages := map[string]string{}
	for _, id := range given.Problems {
		i := slices.IndexFunc(report.Problems, func(problem LogProblem) bool { return problem.ID == id })
		if i < 0 {
			return LogReport{}, core.Errorf(core.CodeConflict, "the log has no problem %.40q now; verify it again", id)
		}
		messages[id] = report.Problems[i].Message
	}
	err = l.store.AsSealer(ctx, func(tx *store.Tx) error {
		// The index may describe events that are no longer there.
		tx.DropAuditIndex()
		tx.Audit(store.Act{Actor: caller.ID, Action: actionAcknowledged, Detail: store.Detail{"problems": messages, "reason": given.Reason}})
		return nil
	})
	if err != nil {
		return LogReport{}, err
	}
	return l.Verify(ctx)
}

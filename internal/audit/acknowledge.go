package audit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/store"
)

const actionAcknowledged = "audit.acknowledged"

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

package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
)

// Question is a call that might be made.
type Question struct {
	Args      json.RawMessage `json:"args,omitempty"`
	User      string          `json:"user,omitempty" doc:"For admins: whose call it would be. By default, the caller's."`
	Namespace core.Namespace  `json:"namespace,omitempty"`
}

// Explanation is what would happen to a call that was the only one of its task.
type Explanation struct {
	Tool      string         `json:"tool"`
	User      string         `json:"user"`
	Namespace core.Namespace `json:"namespace"`
	Risk      core.Risk      `json:"risk" enum:"read,write,outbound,dangerous"`
	RiskBasis string         `json:"risk_basis"`
	Outcome   core.Action    `json:"outcome" enum:"allow,confirm,approve,deny" doc:"approve is a confirmation and then the approvals."`
	// ArgsError does not keep the verdict from being given, as one often asks without arguments.
	ArgsError string            `json:"args_error,omitempty" doc:"Why the arguments do not fit the tool's schema."`
	Held      bool              `json:"held" doc:"Whether a kill switch holds it."`
	Approvals []Approval        `json:"approvals"`
	Reasons   []boundary.Reason `json:"reasons"`
	Policy    string            `json:"policy" doc:"The policy's digest."`
}

// Approval is a demand with those who could meet it.
type Approval struct {
	boundary.Demand
	Eligible []string `json:"eligible"`
}

// Explain puts a call before the same gate as a real one, and sends nothing.
func (s *Service) Explain(ctx context.Context, caller core.Principal, name string, question Question) (Explanation, error) {
	subject, namespace, err := s.subject(ctx, caller, question)
	if err != nil {
		return Explanation{}, err
	}
	catalog, err := s.catalog(ctx, s.store.Reader)
	if err != nil {
		return Explanation{}, err
	}
	gate, tool := catalog.GateFor(subject, namespace, time.Now()), catalog.Tool(name)
	// An admin may learn why someone lacks a tool. To others it looks absent.
	oversees := tool != nil && caller.Holds(core.RoleAdmin, namespace) && slices.ContainsFunc(caller.Namespaces, tool.Home.Namespace.Related)
	if tool == nil || !gate.Holds(tool) && !oversees {
		return Explanation{}, noTool(name)
	}
	call := &core.Call{Tool: name, Pin: tool.Pin, Risk: tool.Risk, Status: core.CallProposed}
	if call.Args, err = core.Canonical([]byte(cmp.Or(string(question.Args), "{}"))); err != nil || call.Arguments() == nil {
		return Explanation{}, core.Errorf(core.CodeInvalid, "args must be a JSON object")
	}
	call.Digest = call.ContentDigest()
	if err := gate.Examine([]*core.Call{call}, boundary.Alone(*call)); err != nil {
		return Explanation{}, err
	}
	explanation := Explanation{Tool: name, User: subject.ID, Namespace: namespace, Risk: tool.Risk, RiskBasis: tool.RiskBasis, Policy: gate.Digest}
	if schema, err := tool.Schema(); err != nil {
		explanation.ArgsError = err.Error()
	} else if err := schema.Validate(call.Arguments()); err != nil {
		explanation.ArgsError = err.Error()
	}
	return explanation, s.spellOut(ctx, gate, gate.Check(call), &explanation)
}

func (s *Service) subject(ctx context.Context, caller core.Principal, question Question) (core.Principal, core.Namespace, error) {
	if question.User == "" || question.User == caller.ID {
		namespace, err := caller.Enter(question.Namespace)
		return caller, namespace, err
	}
	if !slices.Contains(caller.Roles, core.RoleAdmin) {
		return caller, "", core.Errorf(core.CodeForbidden, "only an admin may ask about another user")
	}
	user, err := s.users.User(ctx, caller, question.User)
	if err != nil {
		return caller, "", err
	}
	namespace := cmp.Or(question.Namespace, user.Namespaces[0])
	return core.Principal{User: user, KeyID: caller.KeyID}, namespace, caller.MayAdminister(namespace)
}

func (s *Service) spellOut(ctx context.Context, gate *boundary.Gate, verdict boundary.Verdict, explanation *Explanation) error {
	explanation.Approvals = []Approval{}
	for _, demand := range verdict.Approvals {
		users, err := s.store.UsersWithRole(ctx, demand.Role)
		if err != nil {
			return err
		}
		explanation.Approvals = append(explanation.Approvals, Approval{demand, gate.Eligible(demand, users)})
		if why := gate.Shortage(demand, users); why != "" {
			verdict.Denials = append(verdict.Denials, boundary.Reason{Line: boundary.LineRule, Text: why})
		}
	}
	explanation.Outcome = verdict.Outcome()
	explanation.Reasons = append(append([]boundary.Reason{}, verdict.Denials...), verdict.Reasons...)
	if explanation.Held = verdict.Hold != nil; explanation.Held {
		explanation.Reasons = append(explanation.Reasons, *verdict.Hold)
	}
	return nil
}

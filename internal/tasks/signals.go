package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"countersign/internal/core"
	"countersign/internal/store"
)

// quietly returns a Service that leaves the waking of a workflow to its caller, and to the sweeper.
func (s *Service) quietly() *Service {
	quiet := *s
	quiet.quiet = true
	return &quiet
}

// HearSignals is the activity behind the signal decision. It casts the votes that tokens stand
// for, audits the signals that prove nothing, and returns how many those are.
func (s *Service) HearSignals(ctx context.Context, signals core.Signals) (refused int, err error) {
	reasons := map[string]int{}
	for i, payload := range signals.Payloads {
		err := s.hear(ctx, signals.TaskID, payload, fmt.Sprint(signals.Run, "/", signals.First+i))
		if err != nil && core.CodeOf(err) == core.CodeInternal {
			return 0, err
		} else if err != nil {
			reasons[err.Error()]++
			refused++
		}
	}
	if refused == 0 {
		return 0, nil
	}
	return refused, s.auditRefusals(ctx, signals.TaskID, core.System, reasons)
}

func (s *Service) hear(ctx context.Context, taskID, payload, signal string) error {
	var proof core.Proof
	if json.Unmarshal([]byte(strings.TrimPrefix(payload, "\uFEFF")), &proof) != nil {
		return noProof(fmt.Sprintf("the payload is not a JSON object of up to %d bytes", core.MaxSignal))
	}
	if proof.Token != "" {
		_, err := s.redeem(ctx, taskID, proof.Token, signal)
		return err
	}
	if proof.Voter != "" {
		request, err := s.store.RequestHead(ctx, proof.Request)
		if core.CodeOf(err) != core.CodeNotFound && (err != nil || request.TaskID == taskID && holds(request, proof)) {
			return err
		}
	}
	return noProof("it has no token, and Temporal does not say who signalled")
}

// auditRefusals keeps nothing of a payload, which is a stranger's text.
func (s *Service) auditRefusals(ctx context.Context, taskID, actor string, reasons map[string]int) error {
	var listed []store.Detail
	for reason, count := range reasons {
		listed = append(listed, store.Detail{"note": reason, "signals": count})
	}
	return s.store.WithTask(ctx, taskID, func(tx *store.TaskTx) error {
		tx.Record(actor, "signal.refused", "", store.Detail{"reasons": listed})
		return nil
	})
}

// Signal is a decision signal that a signed-in person sends in the bundled Temporal Web.
type Signal struct {
	// Namespace is Temporal's.
	Namespace, TaskID string
	// Token, if set, stands in place of Ballot.
	Token  string
	Ballot Ballot
}

// DecideBySignal records a vote, and only then forwards the signal, so that the history shows who decided.
// A refused signal goes no further than the audit log.
func (s *Service) DecideBySignal(ctx context.Context, caller core.Principal, signal Signal) error {
	task, err := s.store.Task(ctx, caller.User, signal.TaskID)
	if err != nil {
		return err
	}
	vote, err := s.cast(ctx, caller, signal)
	if err != nil && core.CodeOf(err) != core.CodeInternal {
		if err := s.auditRefusals(ctx, task.ID, caller.ID, map[string]int{err.Error(): 1}); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	s.nudge(ctx, task, func(ctx context.Context, task core.Task) error {
		input, err := converter.GetDefaultDataConverter().ToPayloads(vote)
		if err != nil {
			return err
		}
		_, err = s.temporal.WorkflowService().SignalWorkflowExecution(ctx, &workflowservice.SignalWorkflowExecutionRequest{
			Namespace: signal.Namespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: task.ID},
			SignalName: core.SignalDecision, Input: input, Identity: caller.ID, RequestId: core.NewID(),
		})
		return err
	})
	return nil
}

func (s *Service) cast(ctx context.Context, caller core.Principal, signal Signal) (core.Proof, error) {
	if signal.Token != "" {
		return s.redeem(ctx, signal.TaskID, signal.Token, core.NewID())
	}
	request, err := s.store.RequestByDigest(ctx, signal.TaskID, signal.Ballot.Digest)
	if err == nil {
		_, err = s.quietly().Decide(ctx, caller, request.ID, signal.Ballot)
	}
	return core.Proof{Request: request.ID, Voter: caller.ID, Decision: signal.Ballot.Decision}, err
}

package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/plan"
	"countersign/internal/store"
)

const (
	cachedScripts = 1024
	// Of scripts above maxCachedScript, and of the values that groups read, only a few are kept.
	cachedLarge     = 16
	maxCachedScript = 64 << 10
	// maxParallelCalls bounds the calls in one turn of the model.
	maxParallelCalls = 128
)

type roundKey struct {
	task  string
	round int
}

// A script is a round made ready to execute. A model's turn of tool calls becomes a plan of
// independent steps, so that there is one executor.
type script struct {
	plan   *plan.Plan
	params map[string]any
	at     time.Time
	// turn is nil for the requester's own plan.
	turn *core.Message
	// direct is true if the steps are the turn's calls, rather than a plan that it proposed.
	direct bool
	// faults say why calls of the turn, by their index, became no step.
	faults map[int]string
	// These say what its steps have among them.
	undoes, rechecks, asks bool
	// brief is true if it is small, and makes at most one call for each step.
	brief bool
}

func (s *script) top() *frame { return &frame{steps: s.plan.Steps} }

func (a *Activities) script(ctx context.Context, db store.Reader, taskID string, number int) (*script, error) {
	key := roundKey{taskID, number}
	if cached, ok := a.scripts.Get(key); ok {
		return cached, nil
	} else if cached, ok := a.largeScripts.Get(key); ok {
		return cached, nil
	}
	round, err := db.Round(ctx, taskID, number)
	if err != nil {
		return nil, err
	}
	made := &script{plan: &plan.Plan{}, params: map[string]any{}, at: round.At, turn: round.Turn}
	size := len(round.Plan) + len(round.Params)
	if round.Plan == nil {
		made.direct = plan.Of(round) == nil
		size = made.readTurn()
	} else if made.plan, err = plan.Parse(round.Plan); err != nil {
		return nil, fmt.Errorf("read the stored plan: %w", err)
	}
	if params := core.DecodeObject(round.Params); params != nil {
		made.params = params
	}
	made.brief = size <= maxCachedScript
	for step := range plan.All(made.plan.Steps) {
		made.brief = made.brief && step.ForEach == ""
		made.undoes, made.rechecks, made.asks = made.undoes || step.Undo != nil, made.rechecks || step.Recheck != nil, made.asks || step.Ask != ""
	}
	if size <= maxCachedScript {
		a.scripts.Add(key, made)
	} else if round.Turn == nil {
		a.largeScripts.Add(key, made)
	}
	return made, nil
}

func (s *script) readTurn() (size int) {
	calls := s.turn.Calls
	size = len(s.turn.Text) + len(s.turn.Extra)
	s.faults = map[int]string{}
	for i, call := range calls {
		size += len(call.Arguments)
		if err := s.readCall(i, call); err != nil {
			s.faults[i] = err.Error()
		}
	}
	return size
}

func (s *script) readCall(i int, call core.FunctionCall) error {
	switch {
	case i >= maxParallelCalls:
		return fmt.Errorf("a reply may hold at most %d calls; use %s for a list", maxParallelCalls, proposePlan)
	case strings.HasPrefix(call.Name, skillPrefix) && !strings.Contains(call.Name, "__") && len(s.turn.Calls) > 1:
		return errors.New("a skill must be the only call in its reply")
	case call.Name == proposePlan && s.direct:
		return errors.New(proposePlan + " must be the only call in its reply")
	case call.Name == proposePlan:
		proposed, err := plan.Parse([]byte(call.Arguments))
		if err == nil {
			s.plan = proposed
		}
		return err
	}
	value, err := core.Decode([]byte(call.Arguments))
	if err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	args, isObject := value.(map[string]any)
	if !isObject {
		return errors.New("the arguments must be a JSON object")
	}
	if call.Name != findTools && call.Name != readResult {
		s.plan.Steps = append(s.plan.Steps, plan.Literal(directStep(i), call.Name, args))
	}
	return nil
}

func directStep(index int) string { return "call" + strconv.Itoa(index+1) }

// resolve finds a tool by the name that people write or the one that models see.
func resolve(catalog *boundary.Catalog, name string) *boundary.Tool {
	if tool := catalog.Tool(name); tool != nil {
		return tool
	}
	for _, tool := range slices.Concat(catalog.Tools, catalog.Memory) {
		if llm.FunctionName(tool.FullName()) == name {
			return tool
		}
	}
	return nil
}

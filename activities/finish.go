package activities

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
)

// maxOutput bounds the data in a plan's output. The calls keep their results whole.
const maxOutput = 64 << 10

// finish ends a round that has nothing more to send: the task ends, or the model takes its next turn.
func (r *round) finish() error {
	whole := r.refusal == "" && !slices.ContainsFunc(r.steps, func(s *step) bool { return s.failed() || !s.finished() })
	wrote := slices.ContainsFunc(r.steps, func(s *step) bool { return !s.read && s.count(core.CallSucceeded, core.CallFailed) > 0 })
	// A plan that has begun to write is not the model's to repair: a person retries just what failed.
	if r.script.turn != nil && (r.script.direct || whole || !wrote) {
		return r.handBack(whole)
	}
	output, err := r.account(maxOutput)
	if err != nil {
		return err
	}
	if whole {
		r.tx.Succeed(output)
		return nil
	}
	cause, err := r.failure()
	if err != nil {
		return err
	}
	r.tx.Task.Output = output
	return r.end(core.StatusFailed, cause)
}

// account lists the steps with their calls' counts, and the value of each step that no other refers to.
func (r *round) account(limit int) (string, error) {
	var lines, data []string
	for _, s := range r.steps {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", s.ID, s.Tool, s.outcome()))
		used := slices.ContainsFunc(r.steps, func(other *step) bool {
			return slices.Contains(other.Reads(), s.ID) && other.done != nil && other.done.Error == ""
		})
		if used || s.count(core.CallSucceeded) == 0 {
			continue
		}
		value, err := r.value(s.ID)
		if err != nil {
			return "", err
		}
		data = append(data, s.ID+": "+asText(value))
	}
	for i, text := range data {
		if share := limit / len(data); len(text) > share {
			data[i] = fmt.Sprintf("%s… (%d bytes in all; the task's calls hold each result whole)", core.Prefix(text, share), len(text))
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n") + "\n\n" + strings.Join(data, "\n")), nil
}

func (s *step) outcome() string {
	switch {
	case s.done == nil:
		return "not run"
	case s.done.Error != "":
		return "failed"
	case s.done.Skipped:
		return "skipped"
	}
	counts := map[core.CallStatus]int{core.CallNotSent: s.count(core.CallProposed, core.CallReady, core.CallNotSent)}
	for _, status := range []core.CallStatus{core.CallSucceeded, core.CallFailed, core.CallSkipped} {
		counts[status] = s.count(status)
	}
	return core.Tally(counts)
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	data, _ := core.Encode(value)
	return string(data)
}

// failure names the first thing that went wrong.
func (r *round) failure() (*core.Error, error) {
	for _, s := range r.steps {
		if !s.failed() {
			continue
		}
		if s.done.Error != "" {
			return core.Errorf(core.CodeStepFailed, "%s", s.done.Error), nil
		}
		failed, err := r.tx.StepCallsIn(r.ctx, s.ID, core.CallFailed)
		if err != nil {
			return nil, err
		}
		return &core.Error{Code: core.CodeStepFailed, Retryable: true, Message: fmt.Sprintf(
			"step %q: %s of %s failed: %s", s.ID, core.Count(len(failed), "call"), s.done.Tool, failed[0].Note)}, nil
	}
	return core.Errorf(core.CodeStepFailed, "%s", cmp.Or(r.refusal, "a step could not run")), nil
}

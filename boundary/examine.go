package boundary

import "countersign/internal/core"

// History is the rest of a task. Examine asks only for the parts that its calls need.
type History interface {
	// Calls returns all of the task's calls, proposed ones included.
	Calls() ([]core.Call, error)
	Origins() (*Origins, error)
}

// Examine fills in the findings of proposed calls, apart from repeats, which the ledger finds.
func (g *Gate) Examine(calls []*core.Call, history History) error {
	for _, call := range calls {
		call.Findings = core.Findings{Policy: g.Digest, Verdict: call.Findings.Verdict, Repeats: call.Findings.Repeats}
		tool := g.Tool(call.Tool)
		if tool == nil {
			continue
		}
		examineOnce(tool, call)
		if err := g.examineRules(tool, call, history); err != nil {
			return err
		}
		if err := g.examineLeak(tool, call, history); err != nil {
			return err
		}
	}
	return nil
}

// Alone is the history of a task that has one call and has read nothing.
type Alone core.Call

// Calls implements History.
func (a Alone) Calls() ([]core.Call, error) { return []core.Call{core.Call(a)}, nil }

// Origins implements History.
func (Alone) Origins() (*Origins, error) { return NewOrigins(), nil }

package boundary

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// examineOnce works out a call's business key. Without one it could act twice, so it is denied.
func examineOnce(tool *Tool, call *core.Call) {
	if tool.oncePer == nil {
		return
	}
	key, err := tool.oncePer.Eval(map[string]any{"args": call.Arguments()})
	if err == nil && (key == nil || key == "") {
		err = errors.New("it is empty")
	}
	if err != nil {
		call.Findings.RuleError = fmt.Sprintf("once_per (%s) could not be evaluated: %v", tool.oncePer, err)
		return
	}
	// An id is the same whether it is written 7, 7.0 or "7".
	call.OnceKey = core.Fingerprint(call.Tool, map[string]any{"": core.MapLeaves(key, func(_ string, leaf any) any {
		if text, isText := leaf.(string); isText && wholeNumber.MatchString(text) {
			return json.Number(text)
		}
		return leaf
	})})
}

var wholeNumber = regexp.MustCompile(`^[1-9][0-9]*$`)

// Verification is a read that can settle the unknown outcome of a tool's call.
type Verification struct {
	Tool                      string
	args, applied, notApplied *expr.Expr
}

func (c *compiler) verification(key string, setting core.Verify) *Verification {
	if setting.Tool == "" {
		return nil
	}
	return &Verification{
		Tool: setting.Tool, args: c.expression(argsEnv, key+"args", cmp.Or(setting.Args, "{}")),
		applied: c.expression(resultEnv, key+"applied", setting.Applied), notApplied: c.expression(resultEnv, key+"not_applied", setting.NotApplied),
	}
}

// Args returns the arguments of the read about a call.
func (v *Verification) Args(about *core.Call) (map[string]any, error) {
	value, err := v.args.Eval(map[string]any{"args": about.Arguments()})
	args, isObject := value.(map[string]any)
	if err == nil && !isObject {
		err = fmt.Errorf("verify.args gives %s, not an object", expr.KindOf(value))
	}
	return args, err
}

// Finding returns what the read's result proves, or "" if it proves nothing, or both.
func (v *Verification) Finding(about *core.Call, result any) core.Decision {
	variables := map[string]any{"args": about.Arguments(), "result": result}
	applied, err := v.applied.Bool(variables)
	notApplied := false
	if err == nil && v.notApplied != nil {
		notApplied, err = v.notApplied.Bool(variables)
	}
	switch {
	case err != nil || applied == notApplied:
		return ""
	case applied:
		return core.DecisionApplied
	}
	return core.DecisionNotApplied
}

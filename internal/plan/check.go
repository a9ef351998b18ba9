package plan

import "countersign/internal/core"

// Check looks up each tool, and checks what is already known of its arguments against its
// schema. Errors name the step, and have the code core.CodeInvalidPlan.
func (p *Plan) Check(lookup func(tool string) (*Schema, error)) error {
	for step := range All(p.Steps) {
		if step.compiled == nil {
			return core.Errorf(core.CodeInvalidPlan, "step %q: %v", step.ID, errNotCompiled)
		}
		for _, use := range step.uses() {
			schema, err := lookup(use.tool)
			if err != nil {
				return core.Errorf(core.CodeInvalidPlan, "step %q: %v", step.ID, err)
			}
			if err := schema.Validate(use.args.known().(map[string]any)); err != nil {
				return core.Errorf(core.CodeInvalidPlan, "step %q: %s: %v", step.ID, use.tool, err)
			}
		}
	}
	return nil
}

// CheckReads refuses a plan that would repeat a tool unless that only reads.
func (p *Plan) CheckReads(reads func(tool string) bool) error {
	for step := range All(p.Steps) {
		for _, use := range step.uses() {
			if use.repeatedBy != "" && !reads(use.tool) {
				return core.Errorf(core.CodeInvalidPlan, "step %q: %s takes a tool that only reads, which %s is not known to be", step.ID, use.repeatedBy, use.tool)
			}
		}
	}
	return nil
}

// A use is one place where a step names a tool.
type use struct {
	tool       string
	args       object
	repeatedBy string
}

func (s Step) uses() (uses []use) {
	switch {
	case s.Kind() != KindTool:
		return nil
	case s.Paginate != nil:
		return []use{{s.Tool, s.compiled.args, "paginate"}}
	case s.Until != "":
		return []use{{s.Tool, s.compiled.args, "until"}}
	case s.Undo != nil:
		uses = append(uses, use{s.Undo.Tool, s.compiled.undo, ""})
	}
	if s.Recheck != nil {
		uses = append(uses, use{s.Recheck.Tool, s.compiled.recheck, "recheck"})
	}
	return append(uses, use{s.Tool, s.compiled.args, ""})
}

package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// compiledStep is a step's expressions, ready to evaluate.
type compiledStep struct {
	forEach, when *expr.Expr
	// value is all that a step has if it is neither a tool nor a group.
	value                          template
	args, show, undo, recheck      object
	until, next, pageItems, expect *expr.Expr
	body                           []Step

	reads, laterReads, after []string
	lateUndo                 bool
}

func (p *parser) compile(s *Step, hasItem bool) error {
	c := stepCompiler{parser: p, hasItem: hasItem}
	s.compiled = &compiledStep{forEach: c.key("for_each", s.ForEach)}
	c.hasItem = hasItem || s.ForEach != ""
	s.compiled.when = c.key("when", s.When)
	body := s.Steps
	if s.ForEach != "" && (s.Repeats() || s.kind == KindSleep || s.kind == KindAsk || s.kind == KindInput) {
		inner := *s
		inner.ForEach, inner.When, inner.Concurrency, inner.DependsOn, inner.OnError = "", "", 0, nil, ""
		c.err = cmp.Or(c.err, p.compile(&inner, true))
		body = []Step{inner}
	}
	if body != nil && c.err == nil {
		reads, after := inSequence(body)
		s.compiled.body, s.compiled.after, c.reads = body, after, append(c.reads, reads...)
	} else {
		c.action(s)
	}
	s.compiled.reads = core.SortedSet(c.reads)
	return c.err
}

func (c *stepCompiler) action(s *Step) {
	switch s.kind {
	case KindTool:
		c.call(s, s.compiled)
	case KindValue, KindGuard:
		s.compiled.value = hole{c.key(string(s.kind), s.Value+s.Guard), string(s.kind)}
	case KindSleep, KindAsk, KindInput:
		written, err := c.template(s.Sleep+s.Ask+s.Input, path{string(s.kind)})
		if err == nil && s.kind == KindSleep && !varies(written) {
			_, err = WakeTime(s.Sleep, time.Time{})
		}
		if s.compiled.value = (text{written}); err == nil && s.Schema != nil {
			_, err = compileAnswerSchema(s.Schema)
		}
		c.err = cmp.Or(c.err, err)
	}
}

func (c *stepCompiler) call(s *Step, into *compiledStep) {
	into.args = c.part(s.Args, "args")
	if s.Show != nil {
		into.show = c.part(s.Show, "show")
	}
	if s.Recheck != nil {
		into.recheck = c.part(s.Recheck.Args, "recheck", "args")
	}
	c.answered = s.ID
	earlier := len(c.reads)
	defer func() { into.laterReads = core.SortedSet(slices.Clone(c.reads[earlier:])) }()
	if s.Undo != nil {
		into.undo = c.part(s.Undo.Args, "undo", "args")
		into.lateUndo = c.readsResult
	}
	if s.Recheck != nil {
		into.expect = c.key("recheck.expect", s.Recheck.Expect)
	}
	if s.Paginate != nil {
		into.next, into.pageItems = c.key("paginate.next", ofResult(s.Paginate.Next)), c.key("paginate.items", ofResult(s.Paginate.Items))
	}
	into.until = c.key("until", s.Until)
}

var bareField = regexp.MustCompile(`^\w+$`)

// ofResult lets a field of the result be named alone.
func ofResult(source string) string {
	if bareField.MatchString(source) && source != varResult {
		return varResult + "." + source
	}
	return source
}

// key compiles a key that holds an expression, if the step has it.
func (c *stepCompiler) key(name, source string) *expr.Expr {
	if source == "" || c.err != nil {
		return nil
	}
	compiled, err := c.expression(withoutBraces(source))
	if err != nil {
		c.err = fmt.Errorf("%s: %w", name, err)
	}
	return compiled
}

// part compiles a key that holds an object with templates in it.
func (c *stepCompiler) part(written map[string]any, at ...string) (compiled object) {
	if c.err == nil {
		compiled, c.err = c.object(written, at)
	}
	return compiled
}

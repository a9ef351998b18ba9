package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

var idForm = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// A key is one that an object of a plan may have. Its read refuses a value that is wrong in itself.
type key[T any] struct {
	name     string
	required bool
	read     func(into *T, value any) error
}

var stepKeys = []key[Step]{
	{"id", true, readID},
	{"tool", false, func(s *Step, v any) error { return readTool(&s.Tool, v) }},
	{"args", false, func(s *Step, v any) error { return assign(&s.Args, v) }},
	{"steps", false, func(_ *Step, v any) error { return assign(new([]any), v) }},
	{"value", false, func(s *Step, v any) error { return readText(&s.Value, v) }},
	{"guard", false, func(s *Step, v any) error { return readText(&s.Guard, v) }},
	{"sleep", false, func(s *Step, v any) error { return readText(&s.Sleep, v) }},
	{"ask", false, func(s *Step, v any) error { return readText(&s.Ask, v) }},
	{"input", false, func(s *Step, v any) error { return readText(&s.Input, v) }},
	{"schema", false, func(s *Step, v any) error { return assign(&s.Schema, v) }},
	{"when", false, func(s *Step, v any) error { return readText(&s.When, v) }},
	{"for_each", false, func(s *Step, v any) error { return readText(&s.ForEach, v) }},
	{"concurrency", false, func(s *Step, v any) error { return readCount(&s.Concurrency, v, MaxConcurrency) }},
	{"depends_on", false, readDependsOn},
	{"on_error", false, readOnError},
	{"paginate", false, func(s *Step, v any) error { return readPart(&s.Paginate, v, paginateKeys) }},
	{"until", false, func(s *Step, v any) error { return readText(&s.Until, v) }},
	{"every", false, func(s *Step, v any) error { return readDuration(&s.Every, v) }},
	{"timeout", false, func(s *Step, v any) error { return readDuration(&s.Timeout, v) }},
	{"undo", false, func(s *Step, v any) error { return readPart(&s.Undo, v, recheckKeys[:2]) }},
	{"show", false, func(s *Step, v any) error { return assign(&s.Show, v) }},
	{"recheck", false, func(s *Step, v any) error { return readPart(&s.Recheck, v, recheckKeys) }},
}

var paginateKeys = []key[Paginate]{
	{"arg", true, func(p *Paginate, v any) error { return readText(&p.Arg, v) }},
	{"next", true, func(p *Paginate, v any) error { return readText(&p.Next, v) }},
	{"items", true, func(p *Paginate, v any) error { return readText(&p.Items, v) }},
	{"max", false, func(p *Paginate, v any) error { return readCount(&p.Max, v, MaxPages) }},
}

var recheckKeys = []key[SideCall]{
	{"tool", true, func(c *SideCall, v any) error { return readTool(&c.Tool, v) }},
	{"args", false, func(c *SideCall, v any) error { return assign(&c.Args, v) }},
	{"expect", true, func(c *SideCall, v any) error { return readText(&c.Expect, v) }},
}

var (
	kinds = []Kind{KindTool, KindGroup, KindValue, KindGuard, KindSleep, KindAsk, KindInput}
	// companions are the keys of which another needs one beside it.
	companions = map[string][]string{
		"args": {"tool"}, "paginate": {"tool"}, "until": {"tool"}, "undo": {"tool"}, "show": {"tool"}, "recheck": {"tool"},
		"concurrency": {"for_each"}, "every": {"until"}, "timeout": {"until"}, "schema": {"ask", "input"},
	}
)

// readStep fills s from its JSON, apart from the steps of a group.
func readStep(s *Step, written any) error {
	if err := readKeys(s, written, "a step", stepKeys); err != nil {
		return err
	}
	has := func(name string) bool { return written.(map[string]any)[name] != nil }
	present := slices.DeleteFunc(slices.Clone(kinds), func(kind Kind) bool { return !has(string(kind)) })
	if len(present) != 1 {
		return fmt.Errorf("a step needs one of %v, and this has %d", kinds, len(present))
	}
	s.kind = present[0]
	for _, key := range stepKeys {
		if needed := companions[key.name]; has(key.name) && needed != nil && !slices.ContainsFunc(needed, has) {
			return fmt.Errorf("%s needs %s", key.name, strings.Join(needed, " or "))
		}
	}
	if s.Paginate != nil && s.Until != "" || s.Repeats() && (s.Undo != nil || s.Recheck != nil) {
		return errors.New("paginate and until go with neither each other, undo nor recheck")
	}
	return nil
}

// readKeys takes a key whose value is null for absent.
func readKeys[T any](into *T, written any, what string, keys []key[T]) error {
	var fields map[string]any
	if err := assign(&fields, written); err != nil {
		return err
	}
	var names []string
	var first error
	for _, key := range keys {
		names, first = append(names, key.name), cmp.Or(first, key.fill(into, fields[key.name]))
	}
	// A misspelt key explains a missing one, so it is reported first.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown key %.64q; %s may have %s", name, what, strings.Join(names, ", "))
		}
	}
	return first
}

func (k key[T]) fill(into *T, value any) error {
	if value == nil {
		if k.required {
			return fmt.Errorf("%s is missing", k.name)
		}
		return nil
	}
	if err := k.read(into, value); err != nil {
		return fmt.Errorf("%s %w", k.name, err)
	}
	return nil
}

func readPart[T any](field **T, value any, keys []key[T]) error {
	*field = new(T)
	if err := readKeys(*field, value, "it", keys); err != nil {
		return fmt.Errorf("is wrong: %w", err)
	}
	return nil
}

func assign[T any](field *T, value any) error {
	typed, ok := value.(T)
	if !ok {
		return fmt.Errorf("must be %s, not %s", expr.KindOf(typed), expr.KindOf(value))
	}
	*field = typed
	return nil
}

func readText(field *string, value any) error {
	if value == "" {
		return errors.New("must not be empty")
	}
	return assign(field, value)
}

func readID(s *Step, value any) error {
	if id, _ := value.(string); !idForm.MatchString(id) {
		return errors.New("must be a string of 1 to 64 letters, digits, _ or -")
	}
	return assign(&s.ID, value)
}

func readTool(field *string, value any) error {
	if name, _ := value.(string); name == "" || len(name) > 256 || core.Printable(name) != name {
		return errors.New("must be the name of a tool, such as ledger.get_balance")
	}
	return assign(field, value)
}

func readCount(field *int, value any, most int) (err error) {
	digits, _ := value.(json.Number)
	if *field, err = strconv.Atoi(string(digits)); err != nil || *field < 1 || *field > most {
		return fmt.Errorf("must be a whole number from 1 to %d", most)
	}
	return nil
}

func readDuration(field *core.Duration, value any) error {
	written, _ := value.(string)
	if field.UnmarshalText([]byte(written)) != nil || field.Duration <= 0 || field.Duration > MaxWait {
		return errors.New("must be a duration such as 30s, 5m or 2h, of up to 400 days")
	}
	return nil
}

func readDependsOn(s *Step, value any) error {
	var list []any
	if err := assign(&list, value); err != nil {
		return err
	}
	for _, item := range list {
		id, ok := item.(string)
		if !ok {
			return fmt.Errorf("must hold step ids, not %s", expr.KindOf(item))
		}
		s.DependsOn = append(s.DependsOn, id)
	}
	return nil
}

func readOnError(s *Step, value any) error {
	if value != OnErrorStop && value != OnErrorContinue {
		return fmt.Errorf("must be %q or %q", OnErrorStop, OnErrorContinue)
	}
	return assign(&s.OnError, value)
}

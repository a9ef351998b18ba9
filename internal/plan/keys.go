package plan

import (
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

// stepKey is one key that a step may have. Its read refuses a value that is wrong in itself.
type stepKey struct {
	name     string
	required bool
	read     func(s *Step, value any) error
}

var stepKeys = []stepKey{
	{"id", true, readID},
	{"tool", true, readTool},
	{"args", false, func(s *Step, value any) error { return assign(&s.Args, value) }},
	{"for_each", false, func(s *Step, value any) error { return assign(&s.ForEach, value) }},
	{"concurrency", false, readConcurrency},
	{"depends_on", false, readDependsOn},
	{"on_error", false, readOnError},
}

// readStep fills s from its JSON. A key whose value is null is absent.
func readStep(s *Step, written any) error {
	var fields map[string]any
	if err := assign(&fields, written); err != nil {
		return err
	}
	var names []string
	var first error
	for _, key := range stepKeys {
		names = append(names, key.name)
		if first == nil {
			first = key.fill(s, fields[key.name])
		}
	}
	// A misspelt key explains a missing one, so it is reported first.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown key %.64q; a step may have %s", name, strings.Join(names, ", "))
		}
	}
	if first == nil && s.Concurrency != 0 && s.ForEach == "" {
		return errors.New("concurrency needs for_each")
	}
	return first
}

func (k stepKey) fill(s *Step, value any) error {
	if value == nil {
		if k.required {
			return fmt.Errorf("%s is missing", k.name)
		}
		return nil
	}
	if err := k.read(s, value); err != nil {
		return fmt.Errorf("%s %w", k.name, err)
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

func readID(s *Step, value any) error {
	if id, _ := value.(string); !idForm.MatchString(id) {
		return errors.New("must be a string of 1 to 64 letters, digits, _ or -")
	}
	return assign(&s.ID, value)
}

func readTool(s *Step, value any) error {
	if name, _ := value.(string); name == "" || len(name) > 256 || core.Printable(name) != name {
		return errors.New("must be the name of a tool, such as ledger.get_balance")
	}
	return assign(&s.Tool, value)
}

func readConcurrency(s *Step, value any) error {
	digits, _ := value.(json.Number)
	width, err := strconv.Atoi(string(digits))
	if err != nil || width < 1 || width > MaxConcurrency {
		return fmt.Errorf("must be a whole number from 1 to %d", MaxConcurrency)
	}
	s.Concurrency = width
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

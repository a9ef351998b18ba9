package harness

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

const (
	maxFacts = 200
	// maxStates is how many values a field may take and still be thought to steer the model.
	maxStates      = 4
	maxNamedStates = 12
)

// facts are what the model may have looked at in results: an expression, or LIST eachMark
// EXPRESSION for each item of a list, and the values, as literals, that it has had.
type facts map[string][]string

// stateLike reports whether a value is a flag or a word such as "open", rather than an id or an amount.
func stateLike(name string, value any) bool {
	switch value := value.(type) {
	case nil, bool:
		return true
	case string:
		return len(value) <= 40 && (!hasDigit(value) || named(name, stateNames))
	}
	return named(name, stateNames)
}

func (s *sketch) noteFacts(done *step) {
	if done.calls[0].Failed {
		return
	}
	if len(done.calls) == 1 {
		s.noteValue(stepRef(done.Key)+firstMark, done.calls[0].Result, done.calls[0], 0)
	}
	s.noteItems(stepRef(done.Key), done.results())
}

func (s *sketch) noteValue(expression string, value any, of *call, depth int) {
	switch value := value.(type) {
	case map[string]any:
		s.facts.add("size("+expression+")", len(value))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if depth < maxDepth {
				s.noteValue(field(expression, name), value[name], of, depth+1)
			}
		}
	case []any:
		s.facts.add(filled(expression), len(value) > 0)
		s.noteItems(expression, value)
	default:
		_, isText := asText(value)
		if !isText || !slices.ContainsFunc(of.values, func(sent any) bool { return identity(sent) == identity(value) }) {
			s.noteColumn("", expression, []any{value})
		}
	}
}

func filled(list string) string { return "size(" + list + ") > 0" }

func (s *sketch) noteItems(list string, items []any) {
	if len(items) == 0 {
		return
	}
	columns := columnsOf(items)
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		// Items that repeat a value of the request say nothing of their own.
		if !uniform(columns[name]) || s.of(columns[name][0]) == nil || named(name, stateNames) {
			s.noteColumn(list+eachMark, name, columns[name])
		}
	}
}

// noteColumn notes each view of values that holds for them all.
func (s *sketch) noteColumn(prefix, expression string, values []any) {
	view := func(suffix string, see func(value any) (any, bool)) {
		var seen []any
		for _, value := range values {
			state, ok := see(value)
			if !ok || len(seen) > maxNamedStates {
				return
			} else if !slices.Contains(seen, state) {
				seen = append(seen, state)
			}
		}
		for _, state := range seen {
			s.facts.add(prefix+expression+suffix, state)
		}
	}
	view("", func(value any) (any, bool) { return value, stateLike(expression, value) })
	view(" < "+today, func(value any) (any, bool) {
		text, _ := value.(string)
		return text < s.At.UTC().Format(time.DateOnly), dayForm.MatchString(text)
	})
	if named(expression, identityNames) {
		return
	}
	view(" > 0", func(value any) (any, bool) { order, ok := compare(value, json.Number("0")); return order > 0, ok })
	for _, given := range s.all {
		view(" >= "+spanRef(given.index), func(value any) (any, bool) { order, ok := compare(value, given.value); return order >= 0, ok })
	}
}

func compare(a, b any) (order int, ok bool) {
	left, _ := a.(json.Number)
	right, _ := b.(json.Number)
	if left == "" || right == "" || !plainNumber.MatchString(string(left)) || !plainNumber.MatchString(string(right)) {
		return 0, false
	}
	return decimal.RequireFromString(string(left)).Cmp(decimal.RequireFromString(string(right))), true
}

func (f facts) add(fact string, value any) {
	if text := literal(value); !slices.Contains(f[fact], text) && (len(f) < maxFacts || f[fact] != nil || named(fact, stateNames)) {
		f[fact] = append(f[fact], text)
	}
}

// widen returns the facts that hold of both f's examples and another's.
func (f facts) widen(other facts) facts {
	wider := facts{}
	// What was said of each item stays true where there were none.
	vacuous := func(fact string, in facts) bool {
		list, _, each := strings.Cut(fact, eachMark)
		return each && slices.Equal(in[filled(list)], []string{"false"})
	}
	for fact, values := range f {
		if more, shared := other[fact]; shared || vacuous(fact, other) {
			if all := union(values, more); len(all) <= maxNamedStates {
				wider[fact] = all
			}
		}
	}
	for fact, values := range other {
		if vacuous(fact, f) {
			wider[fact] = values
		}
	}
	return wider
}

// steady reports whether a fact has kept to so few values, in so many examples, that a new one is news.
func (f facts) steady(fact string, examples int) bool {
	values := f[fact]
	if slices.Contains(values, "true") && slices.Contains(values, "false") {
		return false
	}
	return named(fact, stateNames) || len(values) <= min(max(examples/3, 1), maxStates)
}

// decisive reports whether a fact is a status or a flag that a tool reported.
func (f facts) decisive(fact string) bool {
	_, err := strconv.ParseBool(f[fact][0])
	return !strings.Contains(fact, " ") && !strings.HasPrefix(fact, "size(") && (err == nil || named(fact, stateNames))
}

// condition is the expression that is true while the fact keeps to its values.
func (f facts) condition(fact string) string {
	list, expression, each := strings.Cut(fact, eachMark)
	if !each {
		expression = fact
	}
	switch values, compared := f[fact], strings.Contains(expression, " "); {
	case compared && slices.Equal(values, []string{"false"}):
		expression = "!(" + expression + ")"
	case compared && slices.Equal(values, []string{"true"}):
	case len(values) == 1:
		expression += " == " + values[0]
	default:
		expression += " in [" + strings.Join(slices.Sorted(slices.Values(values)), ", ") + "]"
	}
	if each {
		return list + ".all(" + itemMark + ", " + expression + ")"
	}
	return expression
}

package harness

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// An explanation of a value is a CEL expression, in which marks stand for the names that only a
// finished skill has. A literal cannot hold a mark, as JSON escapes control characters.
const (
	spanMark  = "\x00"
	stepMark  = "\x01"
	itemMark  = "\x02"
	eachMark  = "\x03"
	firstMark = "\x04"
	// constMark begins the explanation that a value is always the same.
	constMark = "="
)

func spanRef(index int) string { return spanMark + strconv.Itoa(index) + spanMark }

// stepRef is the list of the results of a step's calls, even if there is one.
func stepRef(key string) string { return stepMark + key + stepMark }

// literal writes a value in CEL, which reads JSON as it is.
func literal(value any) string { return core.JSONText(value) }

func isConstant(explanation string) bool { return strings.HasPrefix(explanation, constMark) }

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	reserved   = core.WordSet("true false null in as break const continue else for function if import let loop package namespace return var void while")
	// resultPath finds the paths into results in an expression.
	resultPath = regexp.MustCompile(`\x01[^\x01]+\x01(\.\w+|\["(\\.|[^"\\])*"\]|\x04)*`)
)

func field(of, name string) string {
	if identifier.MatchString(name) && !reserved[name] {
		return of + "." + name
	}
	return of + "[" + literal(name) + "]"
}

// identity is the same for two values that a tool would take for the same.
func identity(value any) string {
	switch value := value.(type) {
	case string:
		return "s" + value
	case json.Number:
		return "n" + string(core.NormalNumber(value))
	case []any:
		parts := make([]string, len(value))
		for i, item := range value {
			parts[i] = identity(item)
		}
		return "l" + literal(parts)
	}
	return literal(value)
}

// convert gives a number as text, or text as a number, and the function that does so.
func convert(value any) (converted any, function string) {
	switch value := value.(type) {
	case json.Number:
		if plainNumber.MatchString(string(value)) {
			return string(value), "string"
		}
	case string:
		if startsWithDigit(value) && plainNumber.MatchString(value) {
			return json.Number(value), "decimal"
		}
	}
	return nil, ""
}

// around explains text as fixed words around part, which expression gives.
func around(text, part, expression string) (explanation, rest string, found bool) {
	if len(part) < 3 || text == part || strings.Count(text, part) != 1 {
		return "", "", false
	}
	before, after, _ := strings.Cut(text, part)
	if before != "" {
		expression = literal(before) + " + " + expression
	}
	if after != "" {
		expression += " + " + literal(after)
	}
	return expression, before + " " + after, true
}

func shortDigest(parts ...string) string { return core.Digest(parts...)[:10] }

// loosely is identity, whatever the case and spacing.
func loosely(value any) string {
	if text, isText := value.(string); isText && foldText(text) != "" {
		return identity(foldText(text))
	}
	return identity(value)
}

// without returns those of a that are not in b.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return slices.Contains(b, item) })
}

func union(a, b []string) []string { return core.SortedSet(slices.Concat(a, b)) }

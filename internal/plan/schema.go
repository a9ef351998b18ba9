package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// MaxSchemaBytes is the largest input schema of a tool.
const MaxSchemaBytes = 512 << 10

// schemaURL names the one document that a schema may refer to.
const schemaURL = "tool:///schema"

// Schema is a tool's input schema. It is safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
	// skipsPatterns is set if a pattern could not be compiled, and is left for the tool to check.
	skipsPatterns bool
}

// CompileSchema reads a JSON Schema of draft 4 to 2020-12. An absent one takes any object.
// It never loads another document.
func CompileSchema(raw json.RawMessage) (*Schema, error) {
	if len(raw) > MaxSchemaBytes {
		return nil, fmt.Errorf("the schema is larger than %d KiB", MaxSchemaBytes>>10)
	}
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		return &Schema{}, nil
	}
	document, err := core.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON: %w", err)
	}
	if fault := findUnsafe(document, nil); fault != nil {
		return nil, fmt.Errorf("the schema is invalid at %s: it %s", fault.at, fault.text)
	}
	// MCP reads a schema that names no draft as 2020-12, but many such were written for an older one.
	var first error
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft7, jsonschema.Draft4} {
		schema, err := compileAs(draft, document)
		if _, misfit := errors.AsType[*jsonschema.SchemaValidationError](err); err == nil {
			return schema, nil
		} else if !misfit {
			return nil, schemaError(err)
		}
		if first == nil {
			first = err
		}
	}
	return nil, schemaError(first)
}

func compileAs(draft *jsonschema.Draft, document any) (*Schema, error) {
	var skipped atomic.Bool // The engine also runs during validation, for the format "regex".
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.UseLoader(nil)
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		if compiled, err := regexp.Compile(source); err == nil {
			return compiled, nil
		}
		skipped.Store(true)
		return skippedPattern(source), nil
	})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, err
	}
	return &Schema{compiled: compiled, skipsPatterns: skipped.Load()}, nil
}

// skippedPattern is one that Go cannot run, such as one with a lookahead. It takes any text.
type skippedPattern string

func (p skippedPattern) String() string          { return string(p) }
func (p skippedPattern) MatchString(string) bool { return true }

func schemaError(err error) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("the schema refers to %.200q, and no other document is ever loaded", strings.TrimPrefix(outside.URL, "tool:///"))
	}
	if misfit, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](misfit.Err); ok {
			return fmt.Errorf("the schema is invalid: %s", summarize(explainer{}.problems(cause), "", "it"))
		}
	}
	return fmt.Errorf("the schema is invalid: %s", core.Printable(core.Shorten(strings.ReplaceAll(err.Error(), schemaURL, ""), 300)))
}

// Validate reports what is wrong with a call's arguments, whose values are those of core.Decode.
// The error has the code core.CodeInvalid; it names arguments, and never repeats their values.
func (s *Schema) Validate(args map[string]any) error {
	problems := s.problems(args)
	if len(problems) == 0 {
		return nil
	}
	return core.Errorf(core.CodeInvalid, "%s", summarize(problems, "argument ", "the arguments"))
}

func (s *Schema) problems(args map[string]any) []problem {
	switch fault := findUnsafe(args, nil); {
	case fault != nil:
		return []problem{*fault}
	case s == nil || s.compiled == nil:
		return nil
	case !affordable(s.compiled, args):
		return []problem{{"", "would take too long to check against the tool's schema; nest them less deeply"}}
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(args)); ok {
		return explainer{schema: s, args: args, hasUnknowns: holdsUnknown(args)}.problems(failure)
	}
	return nil
}

// findUnsafe finds a value on which the validator would spend unbounded time or memory, or that it
// cannot judge.
func findUnsafe(value any, at path) (found *problem) {
	fault := func(at path, text string) *problem { return &problem{at.String(), text} }
	visit := func(key string, child any) {
		if inner := findUnsafe(child, append(at, key)); inner != nil && (found == nil || inner.at < found.at) {
			found = inner
		}
	}
	if len(at) > MaxDepth {
		return fault(at[:1], fmt.Sprintf("is nested more than %d deep", MaxDepth))
	}
	switch v := value.(type) {
	case nil, bool, string, int, int64, unknown:
	case json.Number:
		if _, err := expr.ParseDecimal(string(v)); err != nil {
			return fault(at, fmt.Sprintf("must have at most %d digits before and after the point", expr.MaxDigits))
		}
	case []any:
		for i := 0; i < len(v) && found == nil; i++ {
			visit(strconv.Itoa(i), v[i])
		}
	case map[string]any:
		for key, child := range v {
			visit(key, child)
		}
	default:
		return fault(at, fmt.Sprintf("is a Go %T, not a decoded JSON value", value))
	}
	return found
}

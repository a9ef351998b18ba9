package plan

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"countersign/internal/core"
)

var typeWords = map[string]string{
	"null": "null", "boolean": "a boolean", "number": "a number", "integer": "an integer",
	"string": "a string", "array": "a list", "object": "an object",
}

// describe says what a value must be. The validator's own messages repeat the value, which may be
// a secret, and round limits to a float.
func describe(failure jsonschema.ErrorKind) string {
	switch k := failure.(type) {
	case *kind.Type:
		wanted := make([]string, len(k.Want))
		for i, name := range k.Want {
			wanted[i] = typeWords[name]
		}
		return fmt.Sprintf("must be %s, not %s", strings.Join(wanted, " or "), typeWords[k.Got])
	case *kind.Enum:
		return "must be one of " + core.JSONText(k.Want)
	case *kind.Const:
		return "must be " + core.JSONText(k.Want)
	case *kind.Format:
		return "must be in the format " + k.Want
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.Minimum:
		return "must be at least " + inDigits(k.Want)
	case *kind.Maximum:
		return "must be at most " + inDigits(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + inDigits(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + inDigits(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + inDigits(k.Want)
	case *kind.MinLength:
		return "must have at least " + core.Count(k.Want, "character")
	case *kind.MaxLength:
		return "must have at most " + core.Count(k.Want, "character")
	case *kind.MinItems:
		return "must have at least " + core.Count(k.Want, "item")
	case *kind.MaxItems:
		return "must have at most " + core.Count(k.Want, "item")
	case *kind.MinProperties:
		return "must have at least " + core.Count(k.Want, "field")
	case *kind.MaxProperties:
		return "must have at most " + core.Count(k.Want, "field")
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item, as it does at %d and %d", k.Duplicates[0], k.Duplicates[1])
	case *kind.PropertyNames:
		return fmt.Sprintf("must not have a field named %.64q", k.Property)
	case *kind.FalseSchema:
		return "must not be given"
	case *kind.Not:
		return `must not fit the schema's "not"`
	case *kind.OneOf:
		return "must fit only one of its forms"
	}
	return fmt.Sprintf("must satisfy the schema's %q", strings.Join(failure.KeywordPath(), "/"))
}

func inDigits(limit *big.Rat) string {
	places, _ := limit.FloatPrec()
	return limit.FloatString(places)
}

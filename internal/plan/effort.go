package plan

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// baseEffort is how many subschemas may be tried on any arguments. Larger ones are allowed more.
	baseEffort = 500_000
	// maxChain is how many subschemas may lead one to the next on the same value.
	maxChain = 100
	// skippedPerTry is how many fields or items can be passed over for the effort of one try.
	skippedPerTry = 8
)

// effort is how many more subschemas may be tried. The validator cannot be stopped once it starts,
// and on a recursive schema with alternatives its work doubles with each level of the arguments.
type effort int

func affordable(schema *jsonschema.Schema, args map[string]any) bool {
	left := effort(baseEffort + sizeOf(args))
	left.spend(schema, args, 0)
	return left >= 0
}

// spend counts each subschema that the validator could try on value and on what it holds.
func (left *effort) spend(subschema, value any, chain int) {
	s, _ := subschema.(*jsonschema.Schema)
	if s == nil || *left < 0 {
		return
	}
	if *left--; chain > maxChain {
		*left = -1
	}
	single := []*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else, nil}
	if s.DynamicRef != nil {
		single[len(single)-1] = s.DynamicRef.Ref
	}
	for _, group := range [][]*jsonschema.Schema{single, s.AllOf, s.AnyOf, s.OneOf} {
		for _, next := range group {
			left.spend(next, value, chain+1)
		}
	}
	switch v := value.(type) {
	case map[string]any:
		left.spendOnFields(s, v, chain)
	case []any:
		left.spendOnItems(s, v)
	}
}

func (left *effort) spendOnFields(s *jsonschema.Schema, fields map[string]any, chain int) {
	*left -= effort(len(fields) / skippedPerTry)
	for name, value := range fields {
		left.spend(s.DependentSchemas[name], fields, chain+1)
		left.spend(s.Dependencies[name], fields, chain+1)
		left.spend(s.PropertyNames, name, 0)
		for _, matched := range s.PatternProperties {
			left.spend(matched, value, 0)
		}
		if declared, ok := s.Properties[name]; ok {
			left.spend(declared, value, 0)
		} else {
			left.spend(s.AdditionalProperties, value, 0)
			left.spend(s.UnevaluatedProperties, value, 0)
		}
	}
}

func (left *effort) spendOnItems(s *jsonschema.Schema, items []any) {
	*left -= effort(len(items) / skippedPerTry)
	tuple, _ := s.Items.([]*jsonschema.Schema)
	tuple = slices.Concat(tuple, s.PrefixItems)
	for i, item := range items {
		if i < len(tuple) {
			left.spend(tuple[i], item, 0)
		}
		for _, each := range []any{s.Items, s.Items2020, s.AdditionalItems, s.Contains, s.UnevaluatedItems} {
			left.spend(each, item, 0)
		}
	}
}

package plan_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan"
)

func check(t *testing.T, schema, args string) error {
	return parse(t, `{"id": "pay", "tool": "s.t", "args": `+args+`}`).Check(func(string) (*plan.Schema, error) {
		return schemaOf(t, schema), nil
	})
}

func TestCheckRefusesWhatIsAlreadyWrong(t *testing.T) {
	for args, want := range map[string]string{
		`{"id": "7"}`:                              `step "pay": s.t: argument "id" must be an integer, not a string`,
		`{"amount": "{{ 1 }}"}`:                    `argument "id" is required`,
		`{"id": "{{ 1 }}", "extra": "{{ 1 }}"}`:    `argument "extra" is unknown`,
		`{"id": "{{ 1 }}", "currency": "GBP"}`:     `argument "currency" must be one of`,
		`{"id": 1, "lines": [{"m": "{{ 1 }}"}]}`:   `argument "lines[0].n" is required`,
		`{"id": 1, "memo": {"text": "{{ 1 }}"}}`:   `argument "memo" must be null or a string, not an object`,
		`{"id": "{{ 1 }}", "amount": 1e999999999}`: `argument "amount" must have at most 400 digits`,
	} {
		err := check(t, paymentSchema, args)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, core.CodeInvalidPlan, core.CodeOf(err))
	}
}

func TestCheckPassesWhatMayYetBeRight(t *testing.T) {
	require.NoError(t, check(t, paymentSchema,
		`{"id": "{{ 1 }}", "currency": "E{{ 1 }}", "memo": "{{ 1 }}", "lines": [{"n": "{{ 1 }}"}, {"n": "{{ 1 }}"}]}`))
	for _, schema := range []string{
		`{"const": {"a": 1, "b": [1]}}`,
		`{"enum": [{"a": 1, "b": [1]}]}`,
		`{"properties": {"b": {"contains": {"const": 1}}}}`,
		`{"oneOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"a": {"const": 2}}}]}`,
		`{"not": {"not": {"properties": {"a": {"const": 1}}}}}`,
		`{"if": {"properties": {"a": {"const": 1}}}, "else": {"$ref": "#/$defs/c"}, "$defs": {"c": {"required": ["c"]}}}`,
		`{"allOf": [{"properties": {"a": {"const": 1}, "b": true}}], "unevaluatedProperties": false}`,
	} {
		require.NoError(t, schemaOf(t, schema).Validate(object(t, `{"a": 1, "b": [1]}`)), schema)
		assert.NoError(t, check(t, schema, `{"a": "{{ 1 }}", "b": ["{{ 1 }}"]}`), schema)
	}
}

func TestCheckTakesBracesInALiteralAsText(t *testing.T) {
	direct := &plan.Plan{Steps: []plan.Step{plan.Literal("call", "s.t", object(t, `{"id": "{{ 1 }}"}`))}}
	err := direct.Check(func(string) (*plan.Schema, error) { return schemaOf(t, paymentSchema), nil })
	assert.ErrorContains(t, err, "must be an integer, not a string")
}

func TestCheckNamesTheStepWhoseToolIsMissing(t *testing.T) {
	err := parse(t, `{"id": "pay", "tool": "s.t"}`).Check(func(string) (*plan.Schema, error) { return nil, errors.New("there is no tool s.t") })
	assert.Equal(t, &core.Error{Code: core.CodeInvalidPlan, Message: `step "pay": there is no tool s.t`}, err)
}

package plan_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
	"countersign/internal/plan"
)

func schemaOf(t testing.TB, text string) *plan.Schema {
	t.Helper()
	schema, err := plan.CompileSchema(json.RawMessage(text))
	require.NoError(t, err, text)
	return schema
}

const paymentSchema = `{"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
	"id": {"type": "integer", "maximum": 12345678901234567890},
	"amount": {"type": "number", "multipleOf": 0.01, "exclusiveMinimum": 0},
	"currency": {"enum": ["EUR", "USD"]},
	"memo": {"anyOf": [{"type": "string", "maxLength": 3}, {"type": "null"}]},
	"lines": {"type": "array", "uniqueItems": true, "items": {"$ref": "#/$defs/line"}}},
	"$defs": {"line": {"type": "object", "required": ["n"], "properties": {"n": {"type": "string", "pattern": "^L"}}}}}`

func TestValidate(t *testing.T) {
	schema := schemaOf(t, paymentSchema)
	require.NoError(t, schema.Validate(object(t, `{"id": 12345678901234567890, "amount": 19.99, "memo": null, "lines": [{"n": "L1"}]}`)))
	for args, want := range map[string]string{
		`{}`:                                  `argument "id" is required`,
		`{"id": "7"}`:                         `argument "id" must be an integer, not a string`,
		`{"id": 12345678901234567891}`:        `argument "id" must be at most 12345678901234567890`,
		`{"id": 1e999999999}`:                 `argument "id" must have at most 400 digits before and after the point`,
		`{"id": 1, "amount": 0.001}`:          `argument "amount" must be a multiple of 0.01`,
		`{"id": 1, "currency": "s3cret"}`:     `argument "currency" must be one of ["EUR","USD"]`,
		`{"id": 1, "memo": 5}`:                `argument "memo" must be null or a string, not a number`,
		`{"id": 1, "memo": "long"}`:           `argument "memo" must have at most 3 characters`,
		`{"id": 1, "a\nb": 1}`:                `argument "a\u000ab" is unknown (the tool takes amount, currency, id, lines, memo)`,
		`{"id": 1, "lines": [{}, {"n": ""}]}`: `argument "lines[0].n" is required; argument "lines[1].n" must match the pattern ^L`,
		`{"id": ` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`: `argument "id" is nested more than 64 deep`,
	} {
		err := schema.Validate(object(t, args))
		assert.EqualError(t, err, want)
		assert.Equal(t, core.CodeInvalid, core.CodeOf(err))
	}
	assert.EqualError(t, schema.Validate(nil), `argument "id" is required`)
	assert.ErrorContains(t, schema.Validate(map[string]any{"id": 1.0}), "float64")

	many := schema.Validate(object(t, `{"id": 1, "lines": [`+strings.Repeat("1,", 999)+`1]}`))
	assert.ErrorContains(t, many, "and 996 more")
	assert.Less(t, len(many.Error()), 500)
}

func TestSchemasOfRealTools(t *testing.T) {
	for _, c := range []struct{ schema, good, bad string }{
		{``, `{"any": 1}`, `{"n": 1e999999}`},
		{`null`, `{}`, `{"n": 1e999999}`},
		{`{"$schema": "http://json-schema.org/draft-04/schema#", "properties": {"n": {"minimum": 1, "exclusiveMinimum": true}}}`, `{"n": 2}`, `{"n": 1}`},
		{`{"$schema": "http://json-schema.org/draft-06/schema#", "properties": {"n": {"const": 2}}}`, `{"n": 2.0}`, `{"n": 1}`},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"n": {"$ref": "#/definitions/n"}}, "definitions": {"n": {"format": "date"}}}`, `{"n": "2027-01-02"}`, `{"n": "soon"}`},
		{`{"$schema": "https://json-schema.org/draft/2019-09/schema", "dependentRequired": {"a": ["b"]}}`, `{"b": 1}`, `{"a": 1}`},
		{`{"properties": {"n": {"prefixItems": [{"type": "string"}]}}}`, `{"n": ["a"]}`, `{"n": [1]}`},
		{`{"properties": {"n": {"items": [{"type": "string"}]}}}`, `{"n": ["a"]}`, `{"n": [1]}`},
		{`{"properties": {"n": {"minimum": 1, "exclusiveMinimum": true}}}`, `{"n": 2}`, `{"n": 1}`},
		{`{"properties": {"n": {"maximum": 1.7976931348623157e308}}}`, `{"n": 1e308}`, `{"n": 1e309}`},
		{`{"properties": {"n": {"type": "string", "pattern": "^(?!\\.)[a-z.]+$"}}}`, `{"n": "a.b"}`, `{"n": 1}`},
		{`{"properties": {"n": {"type": "string", "not": {"pattern": "(?<=a)b"}}}}`, `{"n": "c"}`, `{"n": 1}`},
		{`{"required": ["x-a"], "patternProperties": {"^(?!x-)": {"type": "string"}}}`, `{"x-a": 1}`, `{}`},
		{`{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`, `{"a": 1}`, `{"a": 1, "b": 1}`},
		{`{"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}`, `{"a": 1}`, `{}`},
		{`{"if": {"required": ["a"]}, "then": {"required": ["b"]}}`, `{}`, `{"a": 1}`},
		{`{"propertyNames": {"maxLength": 1}, "properties": {"n": {"contains": {"const": 1}}}}`, `{"n": [1]}`, `{"n": [2], "long": 1}`},
	} {
		schema := schemaOf(t, c.schema)
		assert.NoError(t, schema.Validate(object(t, c.good)), c.schema)
		assert.Error(t, schema.Validate(object(t, c.bad)), c.schema)
	}
}

func TestWorkOnARecursiveSchemaIsBounded(t *testing.T) {
	form := func(op string) string {
		return `{"properties": {"op": {"const": "` + op + `"}, "of": {"items": {"$ref": "#"}}}}`
	}
	filter := schemaOf(t, `{"oneOf": [`+form("and")+`,`+form("or")+`]}`)
	nested := func(depth int) map[string]any {
		return object(t, strings.Repeat(`{"op": "or", "of": [`, depth)+strings.Repeat("]}", depth))
	}
	assert.NoError(t, filter.Validate(nested(10)))
	assert.ErrorContains(t, filter.Validate(nested(30)), "too long to check")
	assert.ErrorContains(t, schemaOf(t, `{"$ref": "#"}`).Validate(nil), "too long to check")

	lines := make([]any, 100_000)
	for i := range lines {
		lines[i] = map[string]any{"n": fmt.Sprint("L", i)}
	}
	assert.NoError(t, schemaOf(t, paymentSchema).Validate(map[string]any{"id": 1, "lines": lines}))
}

func TestBrokenSchemasGiveTheLocation(t *testing.T) {
	for schema, want := range map[string]string{
		`{`: "not valid JSON",
		`7`: "it must be",
		`{"properties": {"n": {"type": "text"}}}`:                       `"properties.n.type" must`,
		`{"properties": {"n": {"minimum": 1e99999999}}}`:                "at properties.n.minimum",
		`{"properties": {"n": {"$ref": "#/$defs/no"}}}`:                 "#/$defs/no",
		`{"title": "` + strings.Repeat("a", plan.MaxSchemaBytes) + `"}`: "larger than 512 KiB",
	} {
		_, err := plan.CompileSchema(json.RawMessage(schema))
		assert.ErrorContains(t, err, want)
	}
}

func TestNoOtherDocumentIsLoaded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
	for _, target := range []string{server.URL + "/schema.json", "file://" + file} {
		for _, keyword := range []string{"$ref", "$schema"} {
			_, err := plan.CompileSchema(fmt.Appendf(nil, `{%q: %q}`, keyword, target))
			assert.ErrorContains(t, err, "no other document is ever loaded")
			assert.ErrorContains(t, err, target)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	schema, args := schemaOf(b, paymentSchema), object(b, `{"id": 1001, "amount": 1204.55, "currency": "EUR"}`)
	for b.Loop() {
		if err := schema.Validate(args); err != nil {
			b.Fatal(err)
		}
	}
}

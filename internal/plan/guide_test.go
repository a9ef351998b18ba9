package plan

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

func requireValidPlan(t *testing.T, text string) {
	_, err := Parse([]byte(text))
	require.NoError(t, err)
	schema, err := CompileSchema(JSONSchema())
	require.NoError(t, err)
	document, err := core.Decode([]byte(text))
	require.NoError(t, err)
	require.NoError(t, schema.Validate(document.(map[string]any)))
}

func TestGuideIsShortAndItsExampleIsAPlan(t *testing.T) {
	assert.Less(t, len(Guide), 1024)
	_, example, _ := strings.Cut(Guide, "Example:")
	requireValidPlan(t, example)
}

func TestPlansInTheManualAreValid(t *testing.T) {
	page, err := os.ReadFile("../../docs/plans.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		requireValidPlan(t, example[1])
	}
}

func TestJSONSchemaMatchesParse(t *testing.T) {
	type node struct {
		Type, Description string
		Required, Enum    []string
		Properties        map[string]node
		Items             *node
		MinItems          int
		Minimum, Maximum  int
	}
	var root node
	decoder := json.NewDecoder(strings.NewReader(jsonSchema))
	decoder.DisallowUnknownFields() // These are the keywords that every provider takes.
	require.NoError(t, decoder.Decode(&root))
	step := root.Properties["steps"].Items

	var names []string
	for _, key := range stepKeys {
		names = append(names, key.name)
		property := step.Properties[key.name]
		assert.NotEmpty(t, property.Description, key.name)
		for kind, sample := range map[string]any{"string": "stop", "integer": json.Number("2"), "array": []any{}, "object": map[string]any{}} {
			if kind != property.Type {
				assert.Error(t, key.read(&Step{}, sample), "%s as %s", key.name, kind)
			}
		}
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(step.Properties)))
	assert.Equal(t, []string{"id"}, step.Required)
	assert.Equal(t, MaxConcurrency, step.Properties["concurrency"].Maximum)
	assert.Equal(t, []string{OnErrorStop, OnErrorContinue}, step.Properties["on_error"].Enum)
}

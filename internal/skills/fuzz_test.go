package skills

import (
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/examples"
	"countersign/internal/core"
)

// Any document is refused as the author's mistake, or gives a skill that survives an export.
func FuzzParse(f *testing.F) {
	for _, text := range examples.Skills() {
		f.Add(text)
	}
	for _, text := range []string{"", "name: &a [*a]", "{name: a, description: b, params: {n: {default: 0o17, const: 1.10}}}", "name: a\ndescription: |+\n  b\n\n---\n"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		skill, err := Parse(text)
		if err != nil {
			require.NotEqual(t, core.CodeInternal, core.CodeOf(err))
			return
		}
		exported, err := Export(skill)
		require.NoError(t, err)
		again, err := Parse(exported)
		require.NoError(t, err, "%s", exported)
		want, _ := core.Encode(skill)
		got, _ := core.Encode(again)
		require.Equal(t, string(want), string(got))
	})
}

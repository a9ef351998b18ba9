package core

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever stands around a known secret, it is found, and no way of masking lets it through.
func FuzzMask(f *testing.F) {
	for _, around := range [][2]string{
		{"", ""}, {"https://user:", "@host/"}, {`{"password": "x", "note": "`, `"}`}, {"Bearer ", "\n-----BEGIN PRIVATE KEY-----\nAAAA"}, {"İ\xff token=", "&a=b"},
	} {
		f.Add(around[0], around[1])
	}
	const secret = "zq7-Known-Value-0123456789"
	secrets := Secrets{}.With(secret)
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + secret + after
		value := map[string]any{"note": []any{text}, text: before}
		require.NotContains(t, secrets.Mask(text), secret)
		require.NotEmpty(t, secrets.Find(value))
		masked, err := Encode(secrets.MaskValue(value))
		require.NoError(t, err)
		require.NotContains(t, string(masked), secret)
		whole, _ := Encode(value)
		scrubbed := secrets.Scrub(whole)
		require.True(t, json.Valid(scrubbed))
		require.NotContains(t, string(scrubbed), secret)
		require.LessOrEqual(t, len(Harvest(value, 3)), 3)
	})
}

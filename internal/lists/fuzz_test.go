package lists

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

// Any file is refused as its author's mistake, or gives as many well-typed rows as it says.
func FuzzRead(f *testing.F) {
	for _, text := range []string{
		"id,amount,currency,due\nA,\"1,204.55\",EUR,2027-01-31\nB,(89.90),EUR,31 Jan 2027\nTotal,\"1,114.65\",,\n",
		"\ufeffsep=;\r\nJanuary\r\n\r\nID;Amount;Due\r\nA;1.204,55 €;31.01.2027\r\n", "id\tamount\n=\"007\"\t1.2E+3\n", "\xff\xfei\x00d\x00\n\x00", "\"",
	} {
		f.Add([]byte(text))
	}
	const schema = `{"type": "array", "items": {"type": "object", "required": ["id", "amount"], "properties": {
		"id": {"type": "string"}, "amount": {"type": "number"}, "currency": {"type": "string"}, "due": {"type": "string", "format": "date"}}}}`
	f.Fuzz(func(t *testing.T, file []byte) {
		list, err := Read(file, "rows", json.RawMessage(schema), Options{})
		if err != nil {
			require.NotEqual(t, core.CodeInternal, core.CodeOf(err), "%v", err)
			return
		}
		rows, err := core.Decode(list.Rows)
		require.NoError(t, err)
		require.Len(t, rows, list.Count)
		for _, row := range rows.([]any) {
			fields := row.(map[string]any)
			require.NotEmpty(t, fields["id"])
			require.IsType(t, json.Number(""), fields["amount"])
		}
	})
}

package core

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatchTool(t *testing.T) {
	for pattern, want := range map[string]bool{
		"ledger.pay_invoice": true, "pay_invoice": true, "pay_*": true, "ledger.*": true, "*.pay_?nvoice": true, "*": true,
		"ledger": false, "pay": false, "bank.*": false, "ledger.pay": false, "": false,
	} {
		assert.Equal(t, want, MatchTool(pattern, "ledger.pay_invoice"), pattern)
	}
}

func TestAPinCoversTheWholeDefinitionButNotItsSpelling(t *testing.T) {
	pin := func(wire string) string {
		tool, err := ParseTool("ledger", []byte(wire))
		require.NoError(t, err)
		return tool.Pin
	}
	first := pin(`{"name":"pay","description":"é"}`)
	assert.Equal(t, first, pin(`{ "description": "\u00e9", "name": "pay" }`))
	assert.NotEqual(t, first, pin(`{"name":"pay","description":"é","unknown":1}`))
	for _, wire := range []string{`{}`, `[]`, `{"name":"a\nb"}`, `{"name":"a","annotations":{"readOnlyHint":"yes"}}`, `{"name":"` + strings.Repeat("a", 129) + `"}`} {
		_, err := ParseTool("ledger", []byte(wire))
		assert.Error(t, err, wire)
	}
}

func TestAViewLosesNothingOfAResult(t *testing.T) {
	for _, c := range []struct {
		wire, value string
		blocks      int
	}{
		{`{}`, `""`, 0},
		{`{"content":[{"type":"text","text":"paid"}]}`, `"paid"`, 0},
		{`{"content":[{"type":"text","text":"{\"n\": 1.10}"}]}`, `{"n":1.10}`, 0},
		{`{"content":[{"type":"text","text":"{\"n\": 1.10}"}],"structuredContent":{"n":1.10}}`, `{"n":1.10}`, 0},
		{`{"content":[{"type":"text","text":"a warning"}],"structuredContent":{"n":1}}`, `{"n":1}`, 1},
		{`{"content":[{"type":"image","mimeType":"image/png","data":"AA=="},{"type":"resource","resource":{"text":"note"}}]}`, `"[image image/png, not text]\nnote"`, 2},
	} {
		var result Result
		require.NoError(t, json.Unmarshal([]byte(c.wire), &result))
		view := Call{}.View(&result)
		assert.Equal(t, decoded(t, c.value), view.Result, c.wire)
		assert.Len(t, view.Content, c.blocks, c.wire)
		assert.Empty(t, view.Raw)
	}
	latin1 := Result{Content: []json.RawMessage{[]byte("{\"type\":\"text\",\"text\":\"caf\xe9\"}")}}
	assert.Contains(t, string(Call{}.View(&latin1).Raw), "caf\xe9")
}

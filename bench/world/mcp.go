package world

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
)

//go:embed tools.json
var toolList string

const greeting = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"ledger","version":"1"}}`

// ServeHTTP speaks as much of MCP's streamable HTTP as a client of tools needs.
func (l *Ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name      string
			Arguments arguments
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	field, value := "result", "{}"
	switch request.Method {
	case "ping":
	case "initialize":
		value = greeting
	case "tools/list":
		value = toolList
	case "tools/call":
		value = toolResult(l.call(request.Params.Name, request.Params.Arguments))
	default:
		field, value = "error", `{"code":-32601,"message":"Method not found"}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%q:%s}`, request.ID, field, value)
}

func toolResult(value any, err error) string {
	const form = `{"content":[{"type":"text","text":%s}],"isError":%t}`
	if err != nil {
		return fmt.Sprintf(form, encode(err.Error()), true)
	}
	return fmt.Sprintf(form, encode(encode(value)), false)
}

// encode is for this package's own values, all of which can be encoded.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

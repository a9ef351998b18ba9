package mcptest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/core"
)

type message struct {
	ID     json.RawMessage `json:"id"`
	Method mcp.MCPMethod   `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      map[string]any  `json:"_meta"`
	} `json:"params"`
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var in message
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &in)
	}
	session := s.sessionID()
	switch {
	case s.down.Load():
		http.Error(w, "down", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case in.Method != mcp.MethodInitialize && r.Header.Get(mcp.HeaderSessionID) != session:
		http.Error(w, "no such session", http.StatusNotFound)
	case in.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		if session != "" {
			w.Header().Set(mcp.HeaderSessionID, session)
		}
		result, err := s.answer(r.Context(), in, r.Header)
		reply(w, in.ID, result, err)
	}
}

func (s *Server) sessionID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == 0 {
		return ""
	}
	return strconv.Itoa(s.session)
}

func (s *Server) answer(ctx context.Context, in message, header http.Header) (any, error) {
	switch in.Method {
	case mcp.MethodInitialize:
		return Result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"mcptest","version":"1"}}`), nil
	case mcp.MethodToolsList:
		return map[string]any{"tools": s.definitions()}, nil
	case mcp.MethodToolsCall:
		request := Request{Tool: in.Params.Name, Args: in.Params.Arguments, Meta: in.Params.Meta, Header: header}
		tool, found := s.record(request)
		if !found {
			return nil, RPCError{Code: mcp.INVALID_PARAMS, Message: "Unknown tool"}
		}
		return tool.run(context.WithValue(ctx, requestKey{}, request), in.Params.Arguments)
	}
	return nil, RPCError{Code: mcp.METHOD_NOT_FOUND, Message: "Method not found"}
}

func (s *Server) definitions() []map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	definitions := make([]map[string]any, len(s.tools))
	for i, tool := range s.tools {
		definitions[i] = tool.definition()
	}
	return definitions
}

func (s *Server) record(request Request) (Tool, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	if at := s.index(request.Tool); at >= 0 {
		return s.tools[at], true
	}
	return Tool{}, false
}

func reply(w http.ResponseWriter, id json.RawMessage, result any, err error) {
	if errors.Is(err, ErrCut) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[`, id)
		_ = http.NewResponseController(w).Flush()
	}
	if errors.Is(err, ErrDrop) {
		panic(http.ErrAbortHandler)
	}
	if status, ok := errors.AsType[Status](err); ok {
		w.Header().Set("Location", "/mcp")
		http.Error(w, http.StatusText(int(status)), int(status))
		return
	}
	field, status := "result", http.StatusOK
	if refusal, ok := errors.AsType[RPCError](err); ok {
		field, status, result, err = "error", max(status, refusal.Status), refusal, nil
	}
	var encoded []byte
	if raw, ok := result.(Result); ok {
		encoded = []byte(raw)
	} else if err == nil {
		encoded, err = core.Encode(result)
	}
	if err != nil {
		http.Error(w, "mcptest: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%q:%s}`, id, field, encoded)
}

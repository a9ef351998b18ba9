// Package calculator is an MCP server that does arithmetic in exact decimals.
package calculator

import (
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"countersign/examples/internal/tools"
	"countersign/internal/plan/expr"
)

type question struct {
	Expression string `json:"expression"`
}

type answer struct {
	Result json.Number `json:"result"`
}

var arithmetic = expr.NewEnv()

// NewServer returns a server with the tool calculate.
func NewServer() *server.MCPServer {
	s := tools.NewServer("calculator", "Does arithmetic in exact decimals.")
	tools.Add(s, tools.Read("calculate",
		fmt.Sprintf("Work out an arithmetic expression in exact decimals. A quotient keeps %d significant digits.", expr.DivisionDigits),
		mcp.WithString("expression", mcp.Required(), mcp.Description(
			"Numbers with + - * / % and brackets, and sum([a, b]), min(a, b), max(a, b), abs(x), round(x, places). "+
				"No thousands separators. Example: round(1204.55 * 1.19, 2)")),
	), calculate)
	return s
}

func calculate(q question) (answer, error) {
	compiled, err := arithmetic.Compile(q.Expression)
	if err != nil {
		return answer{}, err
	}
	value, err := compiled.Eval(nil)
	if err != nil {
		return answer{}, err
	}
	result, ok := value.(json.Number)
	if !ok {
		return answer{}, fmt.Errorf("the expression gives %s, not a number", expr.KindOf(value))
	}
	return answer{result}, nil
}

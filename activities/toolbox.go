package activities

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/plan"
	"countersign/internal/search"
)

// The functions that Countersign answers itself. No tool can have these names, which lack "__".
const (
	proposePlan = plan.Function
	findTools   = "find_tools"
	readResult  = "read_result"
)

const (
	// maxShownTools leaves room for those, and for the four memory tools.
	maxShownTools = llm.MaxFunctions - 7
	// toolsFound is how many tools one search brings into view.
	toolsFound = 8
)

var (
	planFunction = llm.Function{Name: proposePlan, Description: plan.Guide, Parameters: plan.JSONSchema()}
	findFunction = llm.Function{
		Name:        findTools,
		Description: "You have more tools than are shown. Search them by what they do; those found can then be called.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"query":{"type":"string","description":"A few words, such as: reverse journal entry"}},"required":["query"]}`),
	}
	readFunction = llm.Function{
		Name:        readResult,
		Description: "Read on in a result that was too long to show whole.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"call":{"type":"integer"},"offset":{"type":"integer"}},"required":["call","offset"]}`),
	}
)

// A toolbox is the tools that a task can use now.
type toolbox struct {
	tools []*boundary.Tool
	// memory is offered beside them, however many they are.
	memory []*boundary.Tool
	// out are the sources whose tools are missing because they cannot be reached.
	out []string
	// budget is the bytes of definitions that the model's context has room for.
	budget int
}

func (a *Activities) toolbox(gate *boundary.Gate) toolbox {
	box := toolbox{budget: 3 * a.models.ResultBudget()}
	box.memory = slices.DeleteFunc(gate.UsableMemory(), func(tool *boundary.Tool) bool { return tool.Risk != core.RiskRead && a.sources.AllOut() })
	for _, tool := range gate.Usable() {
		if !a.sources.Out(tool.Source) {
			box.tools = append(box.tools, tool)
		} else if !slices.Contains(box.out, tool.Source) {
			box.out = append(box.out, tool.Source)
		}
	}
	return box
}

// functions offers every tool if they fit. Otherwise it offers those that the model has used
// or found, then those closest to the request, and a way to find the rest.
func (b toolbox) functions(request string, messages []core.Message) []llm.Function {
	shown := b.fitting(b.tools)
	var extra []llm.Function
	if len(b.tools) > 0 {
		extra = append(extra, planFunction)
	}
	if len(shown) < len(b.tools) {
		shown, extra = b.fitting(b.byRelevance(request, messages)), append(extra, findFunction)
	}
	if slices.ContainsFunc(messages, func(m core.Message) bool { return m.Role == core.FromTool && strings.Contains(m.Text, readResult) }) {
		extra = append(extra, readFunction)
	}
	var functions []llm.Function
	for _, tool := range append(shown, b.memory...) {
		functions = append(functions, llm.Function{Name: llm.FunctionName(tool.FullName()), Description: tool.Description, Parameters: tool.Parameters})
	}
	return append(functions, extra...)
}

func (b toolbox) fitting(tools []*boundary.Tool) (fit []*boundary.Tool) {
	left := b.budget
	for _, tool := range tools {
		size := len(tool.Name) + len(tool.Description) + len(tool.Parameters)
		if size <= left && len(fit) < maxShownTools && !slices.Contains(fit, tool) {
			fit, left = append(fit, tool), left-size
		}
	}
	return fit
}

func (b toolbox) byRelevance(request string, messages []core.Message) (tools []*boundary.Tool) {
	for _, message := range slices.Backward(messages) {
		for _, call := range message.Calls {
			if call.Name == findTools {
				tools = append(tools, b.find(call.Arguments)...)
			} else if at := slices.IndexFunc(b.tools, func(t *boundary.Tool) bool { return llm.FunctionName(t.FullName()) == call.Name }); at >= 0 {
				tools = append(tools, b.tools[at])
			}
		}
	}
	for _, hit := range b.rank(request) {
		tools = append(tools, hit.Item)
	}
	return tools
}

func (b toolbox) rank(query string) []search.Hit[*boundary.Tool] {
	return search.Rank(b.tools, query, func(tool *boundary.Tool) string { return tool.FullName() + " " + tool.Name + " " + tool.Description })
}

func (b toolbox) find(arguments string) (found []*boundary.Tool) {
	var ask struct{ Query string }
	if json.Unmarshal([]byte(arguments), &ask) != nil {
		return nil
	}
	for _, hit := range b.rank(ask.Query) {
		if hit.Score > 0 && len(found) < toolsFound {
			found = append(found, hit.Item)
		}
	}
	return found
}

// describe answers find_tools.
func (b toolbox) describe(arguments string) string {
	found := b.find(arguments)
	if len(found) == 0 {
		return "No tool matches. Try other words."
	}
	text := "You can now call:"
	for _, tool := range found {
		text += fmt.Sprintf("\n- %s: %s", llm.FunctionName(tool.FullName()), core.Shorten(tool.Description, 200))
	}
	return text
}

package boundary

import (
	"encoding/json"
	"slices"

	"countersign/internal/core"
)

// Red line 2, code isolation. Nothing from a model or a skill runs in this process: plans
// and rules are CEL, which can only compute. Tools that run code need a source that the
// operator declares isolated. The sandbox around stdio servers is in internal/sandbox.

var (
	codeWords     = core.WordSet(`shell bash sh zsh powershell pwsh exec eval repl subprocess ssh interpreter`)
	runVerbs      = core.WordSet(`run execute evaluate start spawn launch`)
	codeNouns     = core.WordSet(`command commands cmd code script scripts python javascript js node program process terminal`)
	codeArguments = []string{"command", "cmd", "script", "shell_command", "source_code"}
)

func checkIsolation(_ *Gate, tool *Tool, _ judged, verdict *Verdict) {
	if tool.runsCode && !tool.Home.Isolated {
		verdict.deny(LineIsolation, "%s runs code, and its source is not declared isolated (isolated = true)", tool.FullName())
	}
}

// runsCode goes by the name, or by an argument that takes any command. Hints cannot clear a tool.
func runsCode(tool *Tool) bool {
	return slices.ContainsFunc(clauses(tool.Name), namesCode) ||
		slices.ContainsFunc(codeArguments, func(name string) bool { return tool.takes(name) && !isChoice(tool.arguments[name]) })
}

func namesCode(words []string) bool {
	runs := false
	for i, word := range words {
		switch {
		case readVerbs[word]:
			return false // check_shell_company
		case codeWords[word], codeNouns[word] && (runs || len(words) == 1), runVerbs[word] && i > 0 && codeNouns[words[i-1]]:
			return true
		}
		runs = runVerbs[word]
	}
	return false
}

func isChoice(schema json.RawMessage) bool {
	var limits struct{ Enum, Const json.RawMessage }
	return json.Unmarshal(schema, &limits) == nil && (limits.Enum != nil || limits.Const != nil)
}

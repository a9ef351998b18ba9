// Package preview restates calls for the people who must decide on them. It works from the
// calls alone, so that a model cannot describe one thing and do another.
package preview

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/boundary"
	"countersign/internal/core"
)

const (
	// shownLines is how many calls of a tool the restatement spells out. The request holds them all.
	shownLines  = 10
	shownValues = 20
	shownBytes  = 200
)

// Restate writes a heading, then each tool with its totals and first calls, then the reasons.
func Restate(catalog *boundary.Catalog, heading string, lines []core.Line, reasons []string) string {
	var tools []string
	byTool := map[string][]core.Line{}
	for _, line := range lines {
		if byTool[line.Tool] == nil {
			tools = append(tools, line.Tool)
		}
		byTool[line.Tool] = append(byTool[line.Tool], line)
	}
	text := []string{heading}
	for _, name := range tools {
		text = append(text, restateTool(catalog.Tool(name), byTool[name])...)
	}
	for _, reason := range reasons {
		text = append(text, "Why: "+reason)
	}
	for i, line := range text {
		text[i] = core.Printable(line)
	}
	return strings.Join(text, "\n")
}

func restateTool(tool *boundary.Tool, lines []core.Line) []string {
	head := fmt.Sprintf("%s (%s): %s", lines[0].Tool, lines[0].Risk, core.Count(len(lines), "call"))
	if tool != nil && tool.Amount != nil {
		head += ", " + totals(tool, lines)
	}
	text := []string{head}
	for _, line := range lines[:min(len(lines), shownLines)] {
		text = append(text, "  - "+values(line))
		for _, warning := range line.Warnings {
			text = append(text, "    WARNING "+warning)
		}
	}
	if rest := lines[min(len(lines), shownLines):]; len(rest) > 0 {
		text = append(text, "  and "+unshown(rest))
	}
	return text
}

// unshown counts what a reader would have wanted to see in the calls that are not spelled out.
func unshown(lines []core.Line) string {
	warned, invented := 0, 0
	for _, line := range lines {
		warned += min(len(line.Warnings), 1)
		if slices.Contains(slices.Collect(maps.Values(line.Origins)), boundary.OriginModel) {
			invented++
		}
	}
	text := fmt.Sprintf("%d more", len(lines))
	if warned > 0 {
		text += fmt.Sprintf(", %d with a WARNING", warned)
	}
	if invented > 0 {
		text += fmt.Sprintf(", %d with a value from the model alone", invented)
	}
	return text
}

// values writes a call's arguments, grouped by where they came from.
func values(line core.Line) string {
	args, _ := core.Decode(line.Args)
	var origins []string
	byOrigin, count := map[string][]string{}, 0
	core.Leaves(args, func(path, _ string, leaf any) {
		origin := line.Origins[path]
		if count++; count > shownValues {
			return
		}
		if byOrigin[origin] == nil {
			origins = append(origins, origin)
		}
		byOrigin[origin] = append(byOrigin[origin], quotedIfOdd(path)+" = "+literal(leaf))
	})
	var groups []string
	for _, origin := range origins {
		groups = append(groups, strings.Join(byOrigin[origin], ", ")+attribution(origin))
	}
	switch {
	case count == 0:
		return core.Shorten(string(line.Args), shownBytes)
	case count > shownValues:
		groups = append(groups, core.Count(count-shownValues, "more value"))
	}
	return strings.Join(groups, "; ")
}

func literal(leaf any) string {
	data, _ := core.Encode(leaf)
	if _, isNumber := leaf.(json.Number); len(data) <= shownBytes || isNumber {
		return string(data)
	}
	return fmt.Sprintf(`%s…" (%d bytes in all)`, core.Prefix(string(data), shownBytes), len(data))
}

// quotedIfOdd keeps a key from passing for a value or an attribution.
func quotedIfOdd(path string) string {
	if strings.ContainsAny(path, ` ="(),;`) {
		return literal(path)
	}
	return path
}

func attribution(origin string) string {
	switch origin {
	case "":
		return ""
	case boundary.OriginRequest:
		return " (from the request)"
	case boundary.OriginModel:
		return " (from the model alone)"
	case boundary.OriginComputed:
		return " (computed by the plan)"
	case boundary.OriginCountersign:
		return " (idempotency key)"
	}
	return " (from " + origin + ")"
}

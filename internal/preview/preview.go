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
	shownLines   = 10
	shownValues  = 20
	shownBytes   = 200
	shownLeftOut = 5
	maxQuestion  = 8 << 10
)

// ShowPrefix begins the path of a shown value among a line's origins.
const ShowPrefix = "show:"

// Restate gives a request its totals and its summary: a heading, each tool with its totals and
// first calls, what was left out, and the reasons.
func Restate(catalog *boundary.Catalog, request *core.Request, heading string, reasons []string) {
	type section struct {
		tool string
		undo bool
	}
	var sections []section
	lines := map[section][]*core.Line{}
	for i, line := range request.Calls {
		key := section{line.Tool, line.Undoes != ""}
		if lines[key] == nil {
			sections = append(sections, key)
		}
		lines[key] = append(lines[key], &request.Calls[i])
	}
	text, undos := []string{heading}, []string{}
	for _, key := range sections {
		own := lines[key]
		head := fmt.Sprintf("%s (%s): %s", key.tool, own[0].Risk, core.Count(len(own), "call"))
		if tool := catalog.Tool(key.tool); tool != nil && tool.Amount != nil {
			sums, inWords := totals(tool, own)
			if head += ", " + inWords; !key.undo {
				request.Totals = append(request.Totals, sums...)
			}
		}
		if key.undo {
			undos = append(undos, restateLines("Only to undo these if the plan fails, "+head, own)...)
		} else {
			text = append(text, restateLines(head, own)...)
		}
	}
	text = slices.Concat(text, undos, leftOut(request.LeftOut))
	for _, reason := range reasons {
		text = append(text, "Why: "+reason)
	}
	// Line by line, so that a break inside a value cannot pass for one of these.
	for i, line := range text {
		text[i] = core.Printable(line)
	}
	request.Summary = strings.Join(text, "\n")
}

// Question is the summary of a request for an answer.
func Question(question string) string {
	return core.PrintableLines("The task asks:\n" + core.Shorten(question, maxQuestion))
}

// restateLines puts the lines with a warning first, as only so many are spelled out.
func restateLines(head string, lines []*core.Line) []string {
	slices.SortStableFunc(lines, func(a, b *core.Line) int { return min(len(b.Warnings), 1) - min(len(a.Warnings), 1) })
	text := []string{head}
	for _, line := range lines[:min(len(lines), shownLines)] {
		if text = append(text, "  - "+values(line.Args, line.Origins, "")); line.Show != nil {
			text = append(text, "    shown, not sent: "+values(line.Show, line.Origins, ShowPrefix))
		}
		for _, warning := range line.Warnings {
			text = append(text, "    WARNING "+warning)
		}
	}
	if rest := lines[min(len(lines), shownLines):]; len(rest) > 0 {
		text = append(text, "  and "+unshown(rest))
	}
	return text
}

func leftOut(all []core.LeftOut) (text []string) {
	for _, left := range all[:min(len(all), shownLines)] {
		text = append(text, fmt.Sprintf("Left out of %s, as it runs only when %s: %s", left.Step, left.When, core.Count(left.Count, "item")))
		shown := left.Items[:min(len(left.Items), shownLeftOut)]
		for _, item := range shown {
			text = append(text, "  - "+item)
		}
		if len(shown) > 0 && left.Count > len(shown) {
			text = append(text, fmt.Sprintf("  and %d more", left.Count-len(shown)))
		}
	}
	if len(all) > shownLines {
		text = append(text, "Left out of "+core.Count(len(all)-shownLines, "more step"))
	}
	return text
}

// unshown counts what a reader would have wanted to see in the calls that are not spelled out.
func unshown(lines []*core.Line) string {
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
func values(object json.RawMessage, originOf map[string]string, prefix string) string {
	args, _ := core.Decode(object)
	var origins []string
	byOrigin, count := map[string][]string{}, 0
	core.Leaves(args, func(path, _ string, leaf any) {
		origin := originOf[prefix+path]
		if origin == boundary.OriginCountersign {
			return // An idempotency key tells a reader nothing. The line's args hold it.
		}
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
		return core.Shorten(string(object), shownBytes)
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
	}
	return " (from " + origin + ")"
}

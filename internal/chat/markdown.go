package chat

import (
	"regexp"
	"slices"
	"strings"
)

var backticks = regexp.MustCompile("`{3,}")

// fenced quotes text in a block that nothing in it can close, so none of it becomes markup.
func fenced(text string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + "text\n" + text + "\n" + fence
}

var fenceLine = regexp.MustCompile("(?m)^ {0,3}(`{3,}|~{3,})(.*)$")

// closingFence returns the line that ends a block of code which text leaves open, if it does.
func closingFence(text string) string {
	open := ""
	for _, line := range fenceLine.FindAllStringSubmatch(text, -1) {
		if open == "" && (line[1][0] == '~' || !strings.Contains(line[2], "`")) {
			open = line[1]
		} else if strings.HasPrefix(line[1], open) && strings.TrimSpace(line[2]) == "" {
			open = ""
		}
	}
	if open == "" {
		return ""
	}
	return "\n" + open
}

// An imageBlocker breaks the markup that makes a chat client fetch an address, which a model
// could fill with what it has read. It works on a stream, wherever that is cut.
type imageBlocker struct{ recent []byte }

// wordJoiner has no width.
const wordJoiner = "\u2060"

var fetchingMarkup = []string{"![", "<img", "<image", "<video", "<audio", "<source", "<iframe", "<embed", "<object", "<svg", "<link", "<style", "<input"}

const longestMarkup = len("<iframe")

func (b *imageBlocker) pass(text string) string {
	var out strings.Builder
	for i := range len(text) {
		small := text[i]
		if small >= 'A' && small <= 'Z' {
			small += 'a' - 'A'
		}
		if small == '!' || small == '<' {
			b.recent = append(b.recent[:0], small)
		} else if len(b.recent) > 0 && len(b.recent) < longestMarkup {
			if b.recent = append(b.recent, small); slices.Contains(fetchingMarkup, string(b.recent)) {
				out.WriteString(wordJoiner)
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

package chat

import (
	"regexp"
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

// A markupBlocker breaks images and HTML. With those a model could make a chat client fetch an address
// that holds what it has read, or hide the preview that follows. It works on a stream, wherever that is cut.
type markupBlocker struct{ last byte }

// wordJoiner has no width.
const wordJoiner = "\u2060"

func (b *markupBlocker) pass(text string) string {
	var out strings.Builder
	for i := range len(text) {
		next := text[i]
		letter := next|0x20 >= 'a' && next|0x20 <= 'z'
		if b.last == '!' && next == '[' || b.last == '<' && (letter || strings.IndexByte("!?/", next) >= 0) {
			out.WriteString(wordJoiner)
		}
		b.last = next
		out.WriteByte(next)
	}
	return out.String()
}

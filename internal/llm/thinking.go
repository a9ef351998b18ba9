package llm

import "strings"

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	whitespace = " \t\r\n"
)

// thinkingFilter removes the <think> block with which a model starts its text when its server has no reasoning parser.
type thinkingFilter struct {
	// held is the end of the text so far, while it may be the start of a tag.
	held              string
	inside, answering bool
}

// pass returns the part of the next piece that belongs to the answer.
func (f *thinkingFilter) pass(piece string) string {
	if f.answering {
		return piece
	}
	text := f.held + piece
	for {
		if f.inside {
			_, after, closed := strings.Cut(text, thinkClose)
			if !closed {
				f.held = text[max(0, len(text)-len(thinkClose)):]
				return ""
			}
			text = after
		}
		text, f.inside = strings.CutPrefix(strings.TrimLeft(text, whitespace), thinkOpen)
		if !f.inside {
			break
		}
	}
	if strings.HasPrefix(thinkOpen, text) {
		f.held = text
		return ""
	}
	f.held, f.answering = "", true
	return text
}

// rest returns what was held back and turned out to be no tag.
func (f *thinkingFilter) rest() string {
	if f.inside {
		return ""
	}
	return f.held
}

package chat

import (
	"encoding/json"
	"strings"

	"countersign/internal/core"
)

// speech is a reply as it is spoken. Without a stream, only its last words are.
type speech struct {
	stream  func(string) error
	voice   voice
	blocker markupBlocker
	whole   strings.Builder
	// turn is the model's latest text, and over is true once that is complete.
	turn strings.Builder
	over bool
}

func (s *speech) add(text string) string {
	text = s.blocker.pass(text)
	s.whole.WriteString(text)
	return text
}

func (s *speech) hear(events []core.Event) error {
	if s.stream == nil {
		return nil
	}
	var piece strings.Builder
	for _, event := range events {
		var data core.TextEvent
		switch {
		case event.Type == core.EventTurn:
			s.over = true
		case event.Type == core.EventTextReset && !s.over && s.turn.Len() > 0:
			piece.WriteString(s.paragraph() + s.voice.phrases[sayRestart] + "\n\n")
		case event.Type == core.EventText && json.Unmarshal(event.Data, &data) == nil:
			if s.over {
				piece.WriteString(s.paragraph())
			}
			s.turn.WriteString(data.Text)
			piece.WriteString(data.Text)
		}
	}
	return s.stream(s.add(piece.String()))
}

// paragraph ends the model's latest text, and any block of code that it left open, which would
// turn the quoting of a preview inside out.
func (s *speech) paragraph() string {
	text := s.turn.String()
	s.turn.Reset()
	if s.over = false; text == "" {
		return ""
	}
	return closingFence(text) + "\n\n"
}

// close returns what is left to say of the last words.
func (s *speech) close(text string) string {
	if rest, begun := strings.CutPrefix(text, s.turn.String()); begun {
		return s.add(rest)
	}
	return s.add(s.paragraph() + text)
}

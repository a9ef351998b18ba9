package notify

import (
	"strings"

	"countersign/internal/core"
)

// maxSection is just under the 3,000 characters that Slack takes in a section.
const maxSection = 2900

type slackMessage struct {
	// Text is what a phone's lock screen shows, and all that a receiver without blocks does.
	Text        string       `json:"text"`
	Blocks      []slackBlock `json:"blocks"`
	UnfurlLinks bool         `json:"unfurl_links"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji *bool  `json:"emoji,omitempty"`
}

// forSlack puts all but the link in plain_text, where Slack finds no mention, link or formatting.
func forSlack(n core.Notification) slackMessage {
	link := "<" + slackEscaped(n.Data.URL) + "|Open in Countersign>"
	message := slackMessage{Text: slackEscaped(n.Data.Text) + " " + link}
	for _, text := range []string{n.Data.Text, details(n)} {
		if text != "" {
			message.Blocks = append(message.Blocks, slackBlock{"section", slackText{"plain_text", slackEscaped(text), new(false)}})
		}
	}
	message.Blocks = append(message.Blocks, slackBlock{"section", slackText{Type: "mrkdwn", Text: link}})
	return message
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackEscaped cuts long text at the end of a line if it can, so that no amount loses digits.
func slackEscaped(text string) string {
	if text = slackEscaper.Replace(text); len(text) <= maxSection {
		return text
	}
	text = core.Prefix(text, maxSection)
	if end := strings.LastIndex(text, "\n"); end > 0 {
		text = text[:end+1]
	} else if entity := strings.LastIndex(text, "&"); entity > strings.LastIndex(text, ";") {
		text = text[:entity]
	}
	return text + "…"
}

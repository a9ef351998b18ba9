package activities

import (
	"fmt"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/store"
)

const leftOutNote = "[Note from Countersign, not the user: earlier messages are left out to fit the context.]\n\n"

// transcript is a conversation as the model sees it. The codes that confirm previews are not in it.
func transcript(earlier store.Earlier) []core.Message {
	if earlier.Client.Earlier != nil {
		return earlier.Client.Earlier
	}
	messages := make([]core.Message, len(earlier.Entries))
	for i, entry := range earlier.Entries {
		messages[i] = core.Message{Role: entry.Role(), Text: entry.Content}
		switch {
		case entry.Awaits != "":
			messages[i].Text = fmt.Sprintf("[Note from Countersign: the task waited for %s this.\n%s]", entry.Awaits, entry.Content)
		case entry.Role() == core.FromAssistant && entry.Kind != string(core.StatusSucceeded):
			messages[i].Text = fmt.Sprintf("[Note from Countersign: the task ended as %s: %s]", entry.Kind, entry.Content)
		}
	}
	return messages
}

// opening is the latest of a conversation that fits in budget bytes, and then the request.
// It begins with the user and its roles alternate, as several providers insist.
func opening(earlier store.Earlier, request string, budget int) []core.Message {
	past := transcript(earlier)
	messages := []core.Message{{Role: core.FromUser, Text: request, Pinned: true}}
	leftOut := len(earlier.Entries) > 0 && earlier.Entries[0].N > 1
	longest := budget / 4
	for _, message := range slices.Backward(past) {
		text := core.Shorten(message.Text, longest)
		if budget -= len(text); budget < 0 {
			leftOut = true
			break
		}
		if first := &messages[len(messages)-1]; first.Role == message.Role && !first.Pinned {
			first.Text = text + "\n\n" + first.Text
			continue
		} else if first.Role == message.Role {
			messages = append(messages, core.Message{Role: core.FromAssistant, Text: "[Note from Countersign: that task is still under way.]"})
		}
		messages = append(messages, core.Message{Role: message.Role, Text: text})
	}
	if messages[len(messages)-1].Role != core.FromUser {
		messages = append(messages, core.Message{Role: core.FromUser, Text: leftOutNote})
	} else if first := &messages[len(messages)-1]; leftOut && !first.Pinned {
		first.Text = leftOutNote + first.Text
	}
	slices.Reverse(messages)
	return messages
}

// untracedSource stands for whatever lay behind replies that are not known here.
const untracedSource = "(an earlier conversation)"

// conversationOrigins starts a task's origins from its request, what its user said before it, and
// what the conversation's other tasks have read.
func (r *round) conversationOrigins(request []any) (*boundary.Origins, error) {
	progress := r.tx.Task.Progress
	if !progress.Follows {
		return boundary.NewOrigins(request...), nil
	}
	earlier, err := r.tx.Earlier(r.ctx, progress)
	if err != nil {
		return nil, err
	}
	for _, message := range transcript(earlier) {
		if message.Role == core.FromUser {
			request = append(request, message.Text)
		}
	}
	lost, err := r.tx.LostEarlierTasks(r.ctx)
	if err != nil {
		return nil, err
	}
	origins := boundary.NewOrigins(request...)
	if earlier.Untraced || lost {
		origins.AddResult(core.Call{Tool: untracedSource}, core.Result{})
	}
	outcomes, err := r.tx.EarlierResults(r.ctx)
	for _, outcome := range outcomes {
		origins.AddResult(outcome.Call, *outcome.Result)
	}
	return origins, err
}

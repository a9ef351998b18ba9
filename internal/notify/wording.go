package notify

import (
	"cmp"
	"fmt"
	"strings"

	"countersign/internal/core"
)

// worded adds a sentence and a link. Neither holds text from a tool or a model.
func worded(n core.Notification, publicURL string) core.Notification {
	data := &n.Data
	switch {
	case data.Request != nil:
		data.Text, data.URL = requestSentence(n), core.RequestLink(publicURL, data.Request.ID)
	case data.Schedule != nil:
		data.Text = fmt.Sprintf("The schedule %s of %s in %s skipped a run.", data.Schedule.Name, data.Schedule.Owner, data.Namespace)
		if data.URL = core.ScheduleLink(publicURL, data.Schedule.ID); data.Task != nil {
			data.URL = core.TaskLink(publicURL, data.Task.ID)
		}
	case data.Task != nil:
		data.Text, data.URL = fmt.Sprintf("The %s ended as %s.", taskPhrase(*data), data.Task.Status), core.TaskLink(publicURL, data.Task.ID)
	default:
		data.Text, data.URL = "This is a test of Countersign's notifications.", publicURL
	}
	return n
}

func requestSentence(n core.Notification) string {
	task, request := taskPhrase(n.Data), n.Data.Request
	switch n.Type {
	case core.NotifyClosed:
		return fmt.Sprintf("A request of the %s closed as %s.", task, request.Status)
	case core.NotifyReminder:
		return fmt.Sprintf("Reminder: the %s still waits for %s.", task, request.WaitsFor)
	case core.NotifyEscalated:
		return fmt.Sprintf("Escalated: the %s now waits for %s.", task, request.WaitsFor)
	}
	return fmt.Sprintf("The %s waits for %s.", task, request.WaitsFor)
}

func taskPhrase(data core.Tidings) string {
	return strings.TrimSpace(fmt.Sprintf("%s task of %s in %s", data.Task.Skill, data.Task.Requester, data.Namespace))
}

// details is the outside text that goes with a notification.
func details(n core.Notification) string {
	switch data := n.Data; {
	case data.Request != nil:
		return data.Request.Summary
	case data.Schedule != nil:
		return core.Printable(data.Schedule.Reason)
	case data.Task != nil:
		return core.Printable(cmp.Or(data.Task.Error, &core.Error{}).Message)
	}
	return ""
}

package chat

import (
	"fmt"

	"countersign/internal/core"
)

// A voice words what Countersign itself says in a conversation, as Markdown.
type voice struct {
	phrases   map[string]string
	publicURL string
}

const (
	sayRunning     = "running"
	sayPaused      = "paused"
	sayAgain       = "again"
	sayClosed      = "closed"
	sayUnknownCode = "unknown code"
	sayNeedsCode   = "needs code"
	sayMisfit      = "misfit"
	sayRestart     = "restart"
)

// In a phrase, 1 is the text that it is about, 2 a link, 3 a preview's code and 4 who must decide.
var english = map[string]string{
	"confirm":      "Please check this before it is sent.\n\n%[1]s\n\nReply **confirm** to go ahead, or **cancel**. After any other message, reply **confirm %[3]s**. [See every line](%[2]s)",
	"approve":      "This has not been sent yet: it waits for an approver (`%[4]s`). The outcome will appear in this conversation. [See the request](%[2]s)",
	"reconcile":    "A call may or may not have happened, so it is not sent again until a person has checked.\n\n%[1]s\n\n[Say which](%[2]s)",
	"input":        "The task has a question.\n\n%[1]s\n\nYour next message is the answer, or reply **cancel**. [Answer it later](%[2]s)",
	"failed":       "The task failed.\n\n%[1]s\n\n[See what was done](%[2]s)",
	"denied":       "The task was denied.\n\n%[1]s\n\n[See what was done](%[2]s)",
	"rejected":     "The request was rejected, and its calls were not sent.\n\n%[1]s\n\n[See the task](%[2]s)",
	"expired":      "The request expired, and its calls were not sent.\n\n%[1]s\n\n[See the task](%[2]s)",
	"cancelled":    "The task was cancelled.\n\n%[1]s\n\n[See what was done](%[2]s)",
	sayRunning:     "The task is under way. The outcome will appear in this conversation. [Follow it](%[2]s)",
	sayPaused:      "The task is paused, and will go on by itself. The outcome will appear in this conversation.\n\n%[1]s\n\n[Follow it](%[2]s)",
	sayAgain:       "You have sent this before, so it was not run again. To do it once more, say so in a new message. This is where the first one stands:",
	sayClosed:      "That request has already closed. This is where its task stands:",
	sayUnknownCode: "No preview in this conversation has that code, so nothing was decided. This one is waiting:",
	sayNeedsCode:   "Nothing was decided, as that did not come straight after a preview. This one is waiting:",
	sayMisfit:      "That answer does not fit.",
	sayRestart:     "(That reply broke off. It starts again.)",
}

var chinese = map[string]string{
	"confirm":      "发送前请核对以下内容。\n\n%[1]s\n\n回复 **确认** 继续，或回复 **取消**。如果先发了别的消息，请回复 **确认 %[3]s**。[查看全部明细](%[2]s)",
	"approve":      "尚未发送，正在等待审批人（`%[4]s`）。结果会出现在本对话中。[查看请求](%[2]s)",
	"reconcile":    "有一次调用无法确定是否已生效，在有人核实之前不会重发。\n\n%[1]s\n\n[前往核实](%[2]s)",
	"input":        "任务有一个问题。\n\n%[1]s\n\n你的下一条消息就是回答，也可以回复 **取消**。[稍后回答](%[2]s)",
	"failed":       "任务失败。\n\n%[1]s\n\n[查看已完成的部分](%[2]s)",
	"denied":       "任务被禁止执行。\n\n%[1]s\n\n[查看已完成的部分](%[2]s)",
	"rejected":     "请求已被拒绝，其中的调用没有发送。\n\n%[1]s\n\n[查看任务](%[2]s)",
	"expired":      "请求已过期，其中的调用没有发送。\n\n%[1]s\n\n[查看任务](%[2]s)",
	"cancelled":    "任务已取消。\n\n%[1]s\n\n[查看已完成的部分](%[2]s)",
	sayRunning:     "任务正在进行，结果会出现在本对话中。[查看进度](%[2]s)",
	sayPaused:      "任务已暂停，稍后会自动继续，结果会出现在本对话中。\n\n%[1]s\n\n[查看进度](%[2]s)",
	sayAgain:       "这条消息你已经发过，因此没有再次执行。如需再做一次，请另发一条消息说明。上一次的情况如下：",
	sayClosed:      "该请求已经关闭。任务的情况如下：",
	sayUnknownCode: "本对话中没有这个确认码，因此没有做任何决定。以下内容仍在等待确认：",
	sayNeedsCode:   "这条回复没有紧跟在预览之后，因此没有做任何决定。以下内容仍在等待确认：",
	sayMisfit:      "这个回答不符合要求。",
	sayRestart:     "（刚才的回复中断了，现在重新开始。）",
}

func (s *Service) voice(conversation core.Conversation) voice {
	if conversation.Chinese {
		return voice{chinese, s.publicURL}
	}
	return voice{english, s.publicURL}
}

// tell words an entry that is not the user's.
func (v voice) tell(entry core.Entry) string {
	link := core.TaskLink(v.publicURL, entry.TaskID)
	switch {
	case entry.Kind == string(core.StatusSucceeded):
		return entry.Content
	case entry.RequestID != "":
		link = core.RequestLink(v.publicURL, entry.RequestID)
	}
	return fmt.Sprintf(v.phrases[entry.Kind], fenced(entry.Content), link, codeOf(entry.RequestID), entry.Awaits)
}

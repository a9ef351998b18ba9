package core

import (
	"slices"
	"time"
)

// Types of notification, beside those that NotifyTask names.
const (
	NotifyOpened    = "request.opened"
	NotifyReminder  = "request." + NoticeReminder
	NotifyEscalated = "request." + NoticeEscalated
	NotifyClosed    = "request.closed"
	NotifySkipped   = "schedule.skipped"
	// NotifyTest is sent only on an admin's demand.
	NotifyTest = "receiver.test"
)

// NotifyTask is the type of notification for a task that ends with status.
func NotifyTask(status Status) string { return "task." + string(status) }

// NotifyAttention are the types that call for a person to act.
var NotifyAttention = []string{
	NotifyOpened, NotifyReminder, NotifyEscalated, NotifySkipped,
	NotifyTask(StatusFailed), NotifyTask(StatusDenied), NotifyTask(StatusRejected), NotifyTask(StatusExpired),
}

// NotifyTypes are all that a receiver can ask for.
var NotifyTypes = append(slices.Clone(NotifyAttention), NotifyClosed, NotifyTask(StatusSucceeded), NotifyTask(StatusCancelled))

// Notification tells a receiver of one act. It holds nothing with which to decide a request.
type Notification struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Tidings   `json:"data"`
}

// Tidings are what a notification is about.
type Tidings struct {
	Namespace Namespace `json:"namespace"`
	// Text and URL are filled in by the process that sends it.
	Text     string        `json:"text"`
	URL      string        `json:"url"`
	Task     *TaskNews     `json:"task,omitempty"`
	Request  *RequestNews  `json:"request,omitempty"`
	Schedule *ScheduleNews `json:"schedule,omitempty"`
}

// TaskNews is a task without its input and output.
type TaskNews struct {
	ID        string `json:"id"`
	Status    Status `json:"status"`
	Requester string `json:"requester"`
	Skill     string `json:"skill,omitempty"`
	Error     *Error `json:"error,omitempty"`
}

// RequestNews is a request without its digest and calls.
type RequestNews struct {
	ID        string        `json:"id"`
	Kind      Kind          `json:"kind"`
	Status    RequestStatus `json:"status"`
	Roles     []string      `json:"roles"`
	Quorum    int           `json:"quorum"`
	WaitsFor  string        `json:"waits_for,omitempty"`
	Summary   string        `json:"summary"`
	ExpiresAt *time.Time    `json:"expires_at"`
}

// ScheduleNews is a run that a schedule skipped.
type ScheduleNews struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	Owner  string    `json:"owner"`
	Due    time.Time `json:"due"`
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
}

// Subscription is what one receiver is told of.
type Subscription struct {
	Receiver  string
	Types     []string
	Namespace Namespace
}

// Wants reports whether the receiver is told of such an act.
func (s Subscription) Wants(notificationType string, namespace Namespace) bool {
	return s.Namespace.Covers(namespace) && slices.Contains(s.Types, notificationType)
}

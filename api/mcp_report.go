package api

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"countersign/internal/core"
)

// progressInterval is how often a caller who asked for progress hears of it.
const progressInterval = 2 * time.Second

// await returns a task once it is no longer running, or as it was last seen.
func (d *door) await(ctx context.Context, request mcp.CallToolRequest, task core.Task, wait time.Duration) core.Task {
	until := time.Now().Add(wait)
	for beat := 1; task.Status == core.StatusRunning && time.Now().Before(until); beat++ {
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
			_ = d.tools.SendNotificationToClient(ctx, string(mcp.MethodNotificationProgress), map[string]any{
				"progressToken": meta.ProgressToken, "progress": beat, "message": "task " + task.ID + " is running: " + core.Tally(task.Calls),
			})
		}
		asked := time.Now()
		step := min(progressInterval, until.Sub(asked))
		// The task exists, and a failed wait must not make its caller think otherwise.
		later, err := d.Tasks.Get(ctx, d.caller, task.ID, step)
		if err != nil {
			break
		}
		// A wait ends early only when the service is shutting down.
		if task = later; time.Since(asked) < step {
			break
		}
	}
	return task
}

// taskReport is a task as an MCP caller sees it. It has no digest, and so nothing to decide with.
type taskReport struct {
	ID         string                  `json:"task_id"`
	Status     core.Status             `json:"status"`
	Reason     string                  `json:"reason,omitempty"`
	Output     string                  `json:"output"`
	Error      *core.Error             `json:"error,omitempty"`
	Calls      map[core.CallStatus]int `json:"calls,omitempty"`
	Link       string                  `json:"link"`
	WaitingFor []awaitedReport         `json:"waiting_for,omitempty"`
}

type awaitedReport struct {
	Kind    core.Kind `json:"kind"`
	Who     string    `json:"who"`
	Summary string    `json:"summary"`
	Link    string    `json:"link"`
}

// maxReported bounds the open requests in one report.
const maxReported = 10

func (d *door) report(ctx context.Context, task core.Task) *mcp.CallToolResult {
	report := taskReport{task.ID, task.Status, task.Reason, task.Output, task.Error, task.Calls, core.TaskLink(d.PublicURL, task.ID), nil}
	// Without these, the task's own link still leads to them.
	open, _ := d.Tasks.Awaited(ctx, d.caller, task.ID)
	for _, request := range open[:min(len(open), maxReported)] {
		report.WaitingFor = append(report.WaitingFor, awaitedReport{request.Kind, request.Deciders(), request.Summary, core.RequestLink(d.PublicURL, request.ID)})
	}
	text, _ := core.Encode(report)
	result := mcp.NewToolResultStructured(report, string(text))
	result.IsError = task.Status.Final() && task.Status != core.StatusSucceeded
	return result
}

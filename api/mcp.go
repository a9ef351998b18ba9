package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"countersign/internal/core"
	"countersign/internal/llm"
	"countersign/internal/plan"
	"countersign/internal/skills"
	"countersign/internal/tasks"
)

const mcpInstructions = "Countersign runs finance and operations tasks. Whatever changes something waits until a person has confirmed it, " +
	"which no tool here can do: give the user the link in waiting_for, then follow the task with get_task. Never submit a task again because it is waiting."

// A door is the MCP server as one caller sees it. It lasts one request, so any process can take the next.
type door struct {
	*server
	caller    core.Principal
	namespace core.Namespace
	tools     *mcpserver.MCPServer
}

func (s *server) mcpRoutes(router *echo.Echo) {
	router.Match([]string{http.MethodPost, http.MethodGet, http.MethodDelete}, "/mcp", func(c echo.Context) error {
		request := c.Request()
		if request.Method != http.MethodPost {
			// There is no session to end, and nothing is sent unasked.
			c.Response().Header().Set(echo.HeaderAllow, http.MethodPost)
			return echo.ErrMethodNotAllowed
		}
		d := &door{server: s, caller: callerOf(request.Context()), namespace: core.Namespace(c.QueryParam("namespace"))}
		if err := d.open(request.Context()); err != nil {
			return err
		}
		// Host and Origin have been checked, as for every route.
		mcpserver.NewStreamableHTTPServer(d.tools, mcpserver.WithStateLess(true), mcpserver.WithDisableLocalhostProtection(true),
			mcpserver.WithStreamableHTTPLogger(s.Log)).ServeHTTP(c.Response(), request)
		return nil
	})
}

var (
	waitProperty = fmt.Sprintf(`"wait_seconds":{"type":"integer","minimum":0,"maximum":%d,"default":%d,"description":"How long to wait while the task is running."}`,
		int(maxWait.Seconds()), defaultMCPWait)
	runSchema = objectSchema("input", `"input":{"type":"string","description":"The request, in words."},
		"idempotency_key":{"type":"string","maxLength":255,"description":"Sent again with the same input, it returns the same task."},`+waitProperty)
	followSchema = objectSchema("task_id", `"task_id":{"type":"string"},`+waitProperty)
	cancelSchema = objectSchema("task_id", `"task_id":{"type":"string"}`)
)

// defaultMCPWait is in seconds, and below the minute after which clients give up.
const defaultMCPWait = 30

type toolSchema struct {
	written  json.RawMessage
	compiled *plan.Schema
}

func objectSchema(required, properties string) toolSchema {
	written := json.RawMessage(`{"type":"object","additionalProperties":false,"required":["` + required + `"],"properties":{` + properties + `}}`)
	compiled, err := plan.CompileSchema(written)
	if err != nil {
		panic(err)
	}
	return toolSchema{written, compiled}
}

type doorArguments struct {
	Input       string      `json:"input"`
	Key         string      `json:"idempotency_key"`
	TaskID      string      `json:"task_id"`
	WaitSeconds json.Number `json:"wait_seconds"`
}

func (d *door) open(ctx context.Context) error {
	installed, err := d.Tasks.RunnableSkills(ctx, d.caller, d.namespace)
	if err != nil {
		return err
	}
	// A skill becomes a tool only for a request that is about it, as there may be hundreds.
	hooks := &mcpserver.Hooks{}
	hooks.AddBeforeListTools(func(context.Context, any, *mcp.ListToolsRequest) { d.addSkills(installed, "") })
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, call *mcp.CallToolRequest) { d.addSkills(installed, call.Params.Name) })
	d.tools = mcpserver.NewMCPServer("countersign", "1", mcpserver.WithInstructions(mcpInstructions), mcpserver.WithToolCapabilities(false), mcpserver.WithHooks(hooks))
	d.add("run_task", "Ask Countersign to do something, in words. It returns when the task ends or waits for a person.", runSchema, false,
		func(ctx context.Context, args doorArguments, _ json.RawMessage) (core.Task, error) {
			return d.Tasks.Submit(ctx, d.caller, tasks.Submission{Input: args.Input, Namespace: d.namespace}, args.Key)
		})
	d.add("get_task", "See where a task stands, waiting for it if it is running.", followSchema, true,
		func(ctx context.Context, args doorArguments, _ json.RawMessage) (core.Task, error) {
			return d.Tasks.Get(ctx, d.caller, args.TaskID, 0)
		})
	d.add("cancel_task", "Cancel a task of your own. Calls that were already sent run to their end.", cancelSchema, false,
		func(ctx context.Context, args doorArguments, _ json.RawMessage) (core.Task, error) {
			if task, err := d.Tasks.Get(ctx, d.caller, args.TaskID, 0); err != nil {
				return task, err
			} else if task.Requester != d.caller.ID {
				return task, core.Errorf(core.CodeForbidden, "over MCP, only its requester may cancel a task")
			}
			return d.Tasks.Cancel(ctx, d.caller, args.TaskID)
		})
	return nil
}

// addSkills offers the skill whose tool has a name, or with no name all of them.
func (d *door) addSkills(installed []*skills.Runnable, only string) {
	for _, skill := range installed {
		if name := llm.FunctionName("skill." + skill.Name); only == "" || only == name {
			d.add(name, skill.Description, toolSchema{written: skill.Inputs.JSONSchema}, false,
				func(ctx context.Context, _ doorArguments, params json.RawMessage) (core.Task, error) {
					return d.Tasks.Submit(ctx, d.caller, tasks.Submission{Skill: skill.Ref(), Params: params, Namespace: d.namespace}, "")
				})
		}
	}
}

// add offers a tool that leads to a task. A skill's schema is left to the skill to check.
func (d *door) add(name, description string, schema toolSchema, readOnly bool, act func(context.Context, doorArguments, json.RawMessage) (core.Task, error)) {
	tool := mcp.NewToolWithRawSchema(name, description, schema.written)
	tool.Annotations.ReadOnlyHint = &readOnly
	d.tools.AddTool(tool, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args, err := schema.read(request.Params.RawArguments)
		if err != nil {
			return mcp.NewToolResultError(d.Mask(err.Error())), nil
		}
		task, err := act(ctx, args, request.Params.RawArguments)
		if err != nil {
			return mcp.NewToolResultError(d.failure(ctx, name, err).Error()), nil
		}
		seconds, _ := args.WaitSeconds.Float64()
		return d.report(ctx, d.await(ctx, request, task, time.Duration(seconds)*time.Second)), nil
	})
}

func (s toolSchema) read(raw json.RawMessage) (doorArguments, error) {
	args := doorArguments{WaitSeconds: json.Number(fmt.Sprint(defaultMCPWait))}
	if s.compiled == nil {
		return args, nil
	}
	decoded, _ := core.Decode(raw)
	given, _ := decoded.(map[string]any)
	if given == nil {
		given = map[string]any{}
	}
	if err := s.compiled.Validate(given); err != nil {
		return args, fmt.Errorf("the arguments do not fit: %w", err)
	}
	return args, json.Unmarshal(raw, &args)
}

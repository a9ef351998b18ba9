package boundary

import (
	"encoding/json"
	"slices"
	"strings"

	"countersign/internal/core"
)

// Origins of a value other than a tool's result.
const (
	OriginRequest = "request"
	// OriginModel is a value that only the model vouches for.
	OriginModel = "model"
	// OriginComputed is a value that the requester's own plan or skill worked out.
	OriginComputed = "computed"
	// OriginCountersign is an idempotency key.
	OriginCountersign = "countersign"
)

// Origins traces values to the request or to the results that hold them. It goes by the values
// themselves, not by what a plan says it refers to, because a model wrote that plan.
type Origins struct {
	request *corpus
	tools   []string
	results map[string]*corpus
	schemas map[*Tool]*corpus
}

// NewOrigins starts from what the requester gave: text, a plan, parameters.
func NewOrigins(request ...any) *Origins {
	origins := &Origins{request: newCorpus(), results: map[string]*corpus{}, schemas: map[*Tool]*corpus{}}
	origins.request.add(request)
	return origins
}

// AddResult adds what a tool returned.
func (o *Origins) AddResult(tool string, result core.Result) {
	if o.results[tool] == nil {
		o.tools, o.results[tool] = append(o.tools, tool), newCorpus()
	}
	o.results[tool].add(result.Value())
	if !result.Plain() {
		o.results[tool].add(result.Text())
	}
}

// Of gives the origin of each value in a call's arguments, by its path.
func (o *Origins) Of(call *core.Call, tool *Tool) map[string]string {
	origins := map[string]string{}
	core.Leaves(call.Arguments(), func(path, _ string, leaf any) {
		switch holders := o.holders(leaf); {
		case tool != nil && path == tool.IdempotencyArg:
			origins[path] = OriginCountersign
		case o.request.holds(leaf):
			origins[path] = OriginRequest
		case len(holders) > 0:
			origins[path] = strings.Join(holders, ", ")
		case call.Round == 0:
			origins[path] = OriginComputed
		default:
			origins[path] = OriginModel
		}
	})
	return origins
}

func (o *Origins) holders(leaf any) []string {
	var holders []string
	for _, tool := range o.tools {
		if o.results[tool].holds(leaf) {
			holders = append(holders, tool)
		}
	}
	return holders
}

func (o *Origins) hasRead() bool { return len(o.tools) > 0 }

func (o *Origins) hasReadBeyond(source string) bool {
	return slices.ContainsFunc(o.tools, func(tool string) bool { return core.SourceOf(tool) != source })
}

func (o *Origins) quotes(link string) bool { return o.request.holds(link) || len(o.holders(link)) > 0 }

// allKnownTo reports whether values tell a tool's source nothing but what the user or it said.
func (o *Origins) allKnownTo(tool *Tool, values []any) bool {
	if o.schemas[tool] == nil {
		schema, _ := core.Decode(tool.InputSchema)
		o.schemas[tool] = newCorpus()
		o.schemas[tool].add(schema)
	}
	for _, value := range values {
		switch value.(type) {
		case string, json.Number:
			if value != "" && !o.schemas[tool].lists(value) && !o.request.holds(value) && !o.request.hasWordsOf(value) &&
				!slices.ContainsFunc(o.holders(value), func(holder string) bool { return core.SourceOf(holder) == tool.Source }) {
				return false
			}
		}
	}
	return true
}

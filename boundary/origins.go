package boundary

import (
	"bytes"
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
	added   int
	// results and given are what each tool returned, and what a model passed to it.
	results, given map[string]*corpus
	schemas        map[*Tool]*corpus
}

// NewOrigins starts from what the requester gave: text, a plan, parameters.
func NewOrigins(request ...any) *Origins {
	origins := &Origins{request: newCorpus(), results: map[string]*corpus{}, given: map[string]*corpus{}, schemas: map[*Tool]*corpus{}}
	origins.request.anyCase = true
	origins.request.add(0, request)
	return origins
}

// AddResult adds what a call returned. Add them in the order in which the calls were made.
func (o *Origins) AddResult(call core.Call, result core.Result) {
	if tellsNothing(call, result) {
		return
	}
	tool := call.Tool
	if o.results[tool] == nil {
		o.tools, o.results[tool], o.given[tool] = append(o.tools, tool), newCorpus(), newCorpus()
		o.given[tool].anyCase = true
	}
	o.added++
	if call.Round > 0 {
		o.given[tool].add(o.added, chosen(call.Arguments(), func(string) bool { return true }))
	}
	o.results[tool].add(o.added, result.Value())
	if !result.Plain() {
		o.results[tool].add(o.added, result.Text())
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

// holders leaves out a tool that only echoed the value, or a model could have any value vouched for.
func (o *Origins) holders(leaf any) []string {
	var holders []string
	for _, tool := range o.tools {
		results := o.results[tool]
		if given := o.given[tool].first(leaf); callOf(results.values, leaf) < given || results.first(leaf) < given {
			holders = append(holders, tool)
		}
	}
	return holders
}

func (o *Origins) hasRead() bool { return len(o.tools) > 0 }

func (o *Origins) hasReadBeyond(source string) bool {
	return slices.ContainsFunc(o.tools, func(tool string) bool { return core.SourceOf(tool) != source })
}

func (o *Origins) quotes(link string) bool {
	short := bare(link)
	// The user's own URL may lead to an outsider, who would see a change of letter case.
	return o.request.lists(link) || len(o.holders(short)) > 0 ||
		o.request.holds(short) && (short == lower(short) || bytes.Contains(o.request.written, []byte(short)))
}

// allKnown reports whether each of values stands in the request, the tool's schema or a result from source.
func (o *Origins) allKnown(tool *Tool, values []any, source string) bool {
	if o.schemas[tool] == nil {
		schema, _ := core.Decode(tool.InputSchema)
		o.schemas[tool] = newCorpus()
		o.schemas[tool].add(0, schema)
	}
	return !slices.ContainsFunc(values, func(value any) bool {
		switch text := value.(type) {
		case json.Number:
		case string:
			if text == "" || o.schemas[tool].lists(text) {
				return false
			}
			value = bare(text)
		default:
			return false
		}
		return !o.schemas[tool].lists(value) && !o.request.holds(value) && !o.request.hasWordsOf(value) &&
			!slices.ContainsFunc(o.holders(value), func(holder string) bool { return core.SourceOf(holder) == source })
	})
}

package harness

import (
	"maps"
	"slices"
)

const (
	maxColumns = 64
	maxLists   = 16
	maxDepth   = 8
)

// findings are the parts of a step's results that an expression can name.
type findings struct {
	// paths gives the expressions of each value, by its identity.
	paths map[string][]string
	lists []*list
}

// A list is one in a result, or the results of a loop.
type list struct {
	expression string
	size       int
	// columns hold each field that all items have, by its expression. names are those, sorted.
	columns map[string][]any
	names   []string
}

func (s *step) findings() *findings {
	if s.found != nil {
		return s.found
	}
	s.found = &findings{paths: map[string][]string{}}
	s.found.addList(stepRef(s.Key), s.results())
	if len(s.calls) == 1 {
		s.found.add(stepRef(s.Key)+firstMark, s.calls[0].Result, 0)
		// A tool that repeats what the request gave it is no second source of that.
		for _, given := range s.spans {
			if given != nil {
				delete(s.found.paths, identity(given.value))
			}
		}
	}
	return s.found
}

func (s *step) results() []any {
	results := make([]any, len(s.calls))
	for i, c := range s.calls {
		results[i] = c.Result
	}
	return results
}

// add goes into a list only if it has one item: which of several to take is a choice, not a path.
func (f *findings) add(expression string, value any, depth int) {
	if depth > maxDepth {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			f.add(field(expression, name), value[name], depth+1)
		}
		return
	case []any:
		if f.addList(expression, value); len(value) == 1 {
			f.add(expression+firstMark, value[0], depth+1)
		}
		return
	}
	f.paths[identity(value)] = append(f.paths[identity(value)], expression)
	if converted, function := convert(value); function != "" {
		f.paths[identity(converted)] = append(f.paths[identity(converted)], function+"("+expression+")")
	}
}

func (f *findings) addList(expression string, items []any) {
	if len(items) == 0 || len(f.lists) == maxLists {
		return
	}
	l := &list{expression: expression, size: len(items), columns: columnsOf(items)}
	for _, name := range slices.Sorted(maps.Keys(l.columns)) {
		l.names = append(l.names, name)
		_, function := convert(l.columns[name][0])
		converted := make([]any, 0, len(items))
		for _, value := range l.columns[name] {
			if other, same := convert(value); same == function && function != "" {
				converted = append(converted, other)
			}
		}
		if len(converted) == len(items) {
			l.columns[function+"("+name+")"], l.names = converted, append(l.names, function+"("+name+")")
		}
	}
	f.lists = append(f.lists, l)
}

// columnsOf returns the plain fields that all items have.
func columnsOf(items []any) map[string][]any {
	columns := map[string][]any{}
	var add func(expression string, values []any, depth int)
	add = func(expression string, values []any, depth int) {
		object, isObject := values[0].(map[string]any)
		if !slices.ContainsFunc(values, func(value any) bool { return !scalar(value) }) && len(columns) < maxColumns {
			columns[expression] = values
		}
		if !isObject || depth > maxDepth {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			var fields []any
			for _, value := range values {
				object, _ := value.(map[string]any)
				inner, present := object[name]
				if !present {
					break
				}
				fields = append(fields, inner)
			}
			if len(fields) == len(values) {
				add(field(expression, name), fields, depth+1)
			}
		}
	}
	add(itemMark, items, 0)
	return columns
}

package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"countersign/internal/core"
)

var durationType = reflect.TypeFor[core.Duration]()

func isTable(t reflect.Type) bool { return t.Kind() == reflect.Struct && t != durationType }

// fieldsOf maps the keys of a table to the fields that hold them.
func fieldsOf(table reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(table) {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

const topLevel = "the top of the file, above the first table"

// tablesWith lists the headers of the tables that have a key called name.
func tablesWith(name string) []string { return tablesByKey()[name] }

var tablesByKey = sync.OnceValue(func() map[string][]string {
	tables := map[string][]string{}
	var walk func(key, header string, table reflect.Type)
	walk = func(key, header string, table reflect.Type) {
		for name, field := range fieldsOf(table) {
			tables[name] = append(tables[name], header)
			slices.Sort(tables[name])
			switch key, kind := child(key, name), field.Type; {
			case isTable(kind):
				walk(key, "["+key+"]", kind)
			case kind.Kind() == reflect.Slice && isTable(kind.Elem()):
				walk(key, "[["+key+"]]", kind.Elem())
			}
		}
	}
	walk("", topLevel, reflect.TypeFor[Config]())
	return tables
})

// suggest helps with a name that is not among fields: the key that it resembles, where it belongs, or the choices.
func suggest(name string, fields map[string]reflect.StructField) (advice, meant string) {
	known := slices.Sorted(maps.Keys(fields))
	distance := func(other string) int { return levenshtein.ComputeDistance(strings.ToLower(name), other) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	switch {
	case len(tablesWith(name)) > 0 && distance(nearest) > 1:
		return "it belongs in " + strings.Join(tablesWith(name), " or "), ""
	case distance(nearest) <= max(2, len(nearest)/3):
		return fmt.Sprintf("did you mean %q?", nearest), nearest
	}
	return "the keys here are " + strings.Join(known, ", "), ""
}

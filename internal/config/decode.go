package config

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"countersign/internal/core"
)

// reader fills a Config from parsed TOML and checks it. Unlike toml.Unmarshal, it goes on after a problem.
type reader struct {
	config *Config
	report
}

func (r *reader) decode(key string, value any, into reflect.Value) {
	switch kind := into.Kind(); {
	case isTable(into.Type()):
		r.decodeTable(key, value, into)
	case kind == reflect.Map:
		r.decodeMap(key, value, into)
	case kind == reflect.Slice:
		r.decodeList(key, value, into)
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.decode(key, value, into.Elem())
	case kind == reflect.Interface:
		r.decodeFreeForm(key, value, into)
	default:
		r.decodeScalar(key, value, into)
	}
}

var indexes = regexp.MustCompile(`\[\d+\]`)

func (r *reader) table(key string, value any) map[string]any {
	table, ok := value.(map[string]any)
	if !ok {
		r.add(key, "must be a table, not %s", describe(value))
	}
	return table
}

func (r *reader) decodeTable(key string, value any, into reflect.Value) {
	table, fields := r.table(key, value), fieldsOf(into.Type())
	for name, item := range table {
		if field, known := fields[name]; known {
			r.decode(child(key, name), item, into.FieldByIndex(field.Index))
			continue
		}
		advice, meant := suggest(name, fields)
		r.add(child(key, name), "unknown key; %s", advice)
		if _, present := table[meant]; meant != "" && !present {
			r.markFaulty(child(key, meant)) // so that it is not reported as missing too
		}
	}
}

func (r *reader) decodeMap(key string, value any, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	for name, item := range r.table(key, value) {
		decoded := reflect.New(into.Type().Elem()).Elem()
		r.decode(child(key, name), item, decoded)
		into.SetMapIndex(reflect.ValueOf(name), decoded)
	}
}

func (r *reader) decodeList(key string, value any, into reflect.Value) {
	list, ok := value.([]any)
	switch {
	case !ok && isTable(into.Type().Elem()):
		r.add(key, "must be a list of tables, not %s; start each with [[%s]]", describe(value), indexes.ReplaceAllString(key, ""))
	case !ok:
		r.add(key, `must be a list such as ["a", "b"], not %s`, describe(value))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(list), len(list)))
	for i, item := range list {
		r.decode(element(key, i), item, into.Index(i))
	}
}

// decodeFreeForm keeps whatever type the file gave.
func (r *reader) decodeFreeForm(key string, value any, into reflect.Value) {
	switch value.(type) {
	case string, bool, int64, float64, []any, map[string]any:
		decoded := reflect.New(reflect.TypeOf(value)).Elem()
		r.decode(key, value, decoded)
		into.Set(decoded)
	default:
		r.add(key, "must not be %s; put it in quotes", describe(value))
	}
}

func (r *reader) decodeScalar(key string, value any, into reflect.Value) {
	if text, isText := value.(string); isText {
		expanded, ok := r.expand(key, text)
		if !ok {
			return
		}
		if value = expanded; expanded != text {
			value = parseVariable(expanded, into.Kind())
		}
	}
	if wanted := assign(value, into); wanted != "" {
		r.add(key, "must be %s", wanted)
	}
}

// parseVariable lets a variable, which is always text, stand for a number or a truth value.
func parseVariable(text string, kind reflect.Kind) (value any) {
	var err error
	switch trimmed := strings.TrimSpace(text); kind {
	case reflect.Int:
		value, err = strconv.ParseInt(trimmed, 10, 64)
	case reflect.Float64:
		value, err = strconv.ParseFloat(trimmed, 64)
	case reflect.Bool:
		value, err = strconv.ParseBool(trimmed)
	default:
		return text
	}
	if err != nil {
		return text
	}
	return value
}

// assign stores value, or says what was wanted instead.
func assign(value any, into reflect.Value) (wanted string) {
	switch into.Kind() {
	case reflect.String:
		wanted = "text in quotes"
	case reflect.Bool:
		wanted = "true or false"
	case reflect.Int, reflect.Int64:
		wanted = "a whole number"
	case reflect.Float64:
		wanted = "a number"
		if whole, ok := value.(int64); ok {
			value = float64(whole)
		}
		if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
			return "a finite number"
		}
	default:
		text, _ := value.(string)
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return `a duration above zero, in quotes, such as "90s", "15m" or "48h"`
		}
		into.Set(reflect.ValueOf(core.Duration{Duration: duration}))
		return ""
	}
	given := reflect.ValueOf(value)
	if given.Kind() != into.Kind() && (!given.CanInt() || !into.CanInt()) {
		return wanted + ", not " + describe(value)
	}
	into.Set(given.Convert(into.Type()))
	return ""
}

func describe(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case bool:
		return "true or false"
	case int64:
		return "a number"
	case float64:
		return "a decimal number"
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return "a date or a time"
}

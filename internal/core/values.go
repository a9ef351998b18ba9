package core

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Leaves calls visit for each string, number, boolean and null in a decoded value, in a fixed
// order, with its path (lines[0].amount) and the nearest key above it.
func Leaves(value any, visit func(path, key string, leaf any)) { leaves(value, "", "", visit) }

func leaves(value any, path, key string, visit func(path, key string, leaf any)) {
	switch value := value.(type) {
	case map[string]any:
		if path != "" {
			path += "."
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			leaves(value[name], path+Shorten(name, maxPathKey), name, visit)
		}
	case []any:
		for i, item := range value {
			leaves(item, path+"["+strconv.Itoa(i)+"]", key, visit)
		}
	default:
		visit(path, key, value)
	}
}

// maxPathKey keeps a huge key from being copied once for each value under it.
const maxPathKey = 256

// Walk calls visit for each key and each leaf of a decoded value, in no fixed order.
// For a leaf, key is the nearest key above it; for a key, it is empty.
func Walk(value any, visit func(key string, leaf any)) { walk(value, "", visit) }

func walk(value any, key string, visit func(key string, leaf any)) {
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			visit("", name)
			walk(item, name, visit)
		}
	case []any:
		for _, item := range value {
			walk(item, key, visit)
		}
	default:
		visit(key, value)
	}
}

// MapLeaves returns a copy of a decoded value in which change has replaced each leaf.
func MapLeaves(value any, change func(key string, leaf any) any) any {
	return mapLeaves(value, "", change)
}

func mapLeaves(value any, key string, change func(key string, leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, item := range value {
			out[name] = mapLeaves(item, name, change)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = mapLeaves(item, key, change)
		}
		return out
	default:
		return change(key, value)
	}
}

// NormalNumber gives all spellings of one number (100, 100.00, 1e2) the same text.
// It works on the digits, so a huge exponent costs nothing.
func NormalNumber(number json.Number) json.Number {
	text, negative := strings.CutPrefix(strings.ToLower(string(number)), "-")
	mantissa, power, hasPower := strings.Cut(text, "e")
	exponent, err := strconv.ParseInt(power, 10, 32)
	if hasPower && err != nil {
		return number
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	if negative {
		significant, digits = "-"+significant, "-"+digits
	}
	exponent += int64(len(digits) - len(significant) - len(fraction))
	return json.Number(significant + "e" + strconv.FormatInt(exponent, 10))
}

package store

import (
	"encoding/binary"
	"encoding/json"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"

	"countersign/internal/core"
)

// maxValues bounds the distinct values of one call that search by argument finds.
const maxValues = 2000

// A term is the hash of something to search by. It only finds candidates, which are then compared in full.
type term = int64

func termOf(field, text string) term {
	hash := fnv.New64a()
	hash.Write([]byte(field + "=" + text))
	return term(hash.Sum64())
}

var numberForm = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// valueTerm is the same whatever a value's case or the spelling of its number.
func valueTerm(text string) term {
	if text = strings.TrimSpace(text); numberForm.MatchString(text) {
		text = string(core.NormalNumber(json.Number(text)))
	}
	return termOf("value", strings.ToLower(text))
}

func packTerms(terms ...term) []byte {
	packed := make([]byte, 0, 8*len(terms))
	for _, one := range terms {
		packed = binary.BigEndian.AppendUint64(packed, uint64(one))
	}
	return packed
}

// valueTerms packs the terms of the strings and numbers in a call's arguments.
func valueTerms(args any) []byte {
	var terms []term
	core.Leaves(args, func(_, _ string, leaf any) {
		text, _ := leaf.(string)
		if number, isNumber := leaf.(json.Number); isNumber {
			text = string(number)
		}
		if text == "" || len(terms) == maxValues {
			return
		}
		if found := valueTerm(text); !slices.Contains(terms, found) {
			terms = append(terms, found)
		}
	})
	return packTerms(terms...)
}

// terms are all that an event can be found by, once each.
func (a AuditRow) terms() []term {
	terms := append(make([]term, 0, 16), termOf("actor", a.Actor), termOf("action", a.Action))
	if a.TaskID != "" {
		terms = append(terms, termOf("task", a.TaskID))
	}
	if a.Tool != "" {
		terms = append(terms, termOf("tool", a.Tool), termOf("tool", a.Tool[strings.IndexByte(a.Tool, '.')+1:]))
	}
	for path := string(a.Namespace); path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		terms = append(terms, termOf("namespace", path))
	}
	for rest := a.Terms; len(rest) >= 8; rest = rest[8:] {
		terms = append(terms, term(binary.BigEndian.Uint64(rest)))
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

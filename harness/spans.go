package harness

import (
	"cmp"
	"encoding/json"
	"slices"
)

// A span is a value that the request spells out, in one place or several.
type span struct {
	index  int
	value  any
	places []place
}

// spans finds values in one request.
type spans struct {
	*request
	all     []*span
	byValue map[string]*span
	// tangled is true if a value stands only where another one does.
	tangled bool
}

// locate looks for each of values. Where two overlap, the longer has the place.
func locate(r *request, values []any) *spans {
	s := &spans{request: r, byValue: map[string]*span{}}
	spelled := r.spellings()
	for _, value := range values {
		if _, seen := s.byValue[identity(value)]; seen {
			continue
		}
		s.byValue[identity(value)] = nil
		if places := r.find(value, spelled); places != nil {
			s.all = append(s.all, &span{value: value, places: places})
		}
	}
	size := func(s *span) int { return s.places[0].to - s.places[0].from }
	slices.SortStableFunc(s.all, func(a, b *span) int { return cmp.Or(size(b)-size(a), a.places[0].from-b.places[0].from) })
	// A memo such as "Reversal of JE-7" may happen to stand in the request, but the id in it is the value.
	wraps := func(outer, inner *span) bool {
		return size(outer) > size(inner) && !slices.ContainsFunc(inner.places, func(at place) bool {
			return at.from < outer.places[0].from || at.to > outer.places[0].to
		}) && hasDigit(literal(inner.value))
	}
	found := slices.Clone(s.all)
	s.all = slices.DeleteFunc(s.all, func(outer *span) bool {
		return slices.ContainsFunc(found, func(inner *span) bool { _, isText := inner.value.(string); return isText && wraps(outer, inner) })
	})
	taken := make([]bool, len(r.tokens))
	for i, found := range s.all {
		found.places = slices.DeleteFunc(found.places, func(at place) bool {
			if slices.Contains(taken[at.from:at.to], true) {
				return true
			}
			copy(taken[at.from:at.to], slices.Repeat([]bool{true}, at.to-at.from))
			return false
		})
		if found.index = i; len(found.places) == 0 {
			s.tangled = true
		} else {
			s.byValue[identity(found.value)] = found
		}
	}
	s.all = slices.DeleteFunc(s.all, func(found *span) bool { return len(found.places) == 0 })
	return s
}

func (s *spans) of(value any) *span { return s.byValue[identity(value)] }

// spellings lists where the request holds an amount or a date, by the identity of its value.
func (r *request) spellings() map[string][]place {
	found := map[string][]place{}
	note := func(tokens []token, at place) {
		for _, kind := range []string{kindAmount, kindDate, kindMonth} {
			if text, ok := readers[kind](tokens); ok {
				found[identity(text)] = append(found[identity(text)], at)
				if kind == kindAmount {
					found[identity(json.Number(text))] = append(found[identity(json.Number(text))], at)
				}
			}
		}
	}
	for from, first := range r.tokens {
		if first.quoted {
			if inner := first.inside().tokens; len(inner) > 0 {
				note(inner, place{from, from + 1})
			}
			continue
		}
		for to := from + 1; to <= min(from+6, len(r.tokens)); to++ {
			note(r.tokens[from:to], place{from, to})
		}
	}
	return found
}

func (r *request) find(value any, spelled map[string][]place) []place {
	places := slices.Clone(spelled[identity(value)])
	text, isText := value.(string)
	if !isText {
		return places
	}
	wanted := trimStops(tokenize(text))
	for from := 0; from < len(r.tokens) && len(wanted) > 0; from++ {
		at := place{from, from + len(wanted)}
		if first := r.tokens[from]; first.quoted && (first.raw == text || foldText(first.raw) == fold(wanted)) {
			at.to = from + 1
		} else if len(wanted) > maxSpan || at.to > len(r.tokens) || !slices.EqualFunc(wanted, r.tokens[at.from:at.to], func(a, b token) bool { return a.text == b.text }) {
			continue
		}
		if !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	return places
}

package harness

import (
	"maps"
	"slices"
)

// read returns the values of up to two different ways to read the whole request.
func (p *phrasing) read(r reader) []map[string]any {
	if r.question && p.skill.writes && !p.question || !p.opens(0, r, 0) {
		return nil
	}
	return (&attempt{p, r, map[place][]map[string]any{}}).from(0, 0)
}

// opens reports whether a gap can begin at a token.
func (p *phrasing) opens(gap int, r reader, at int) bool {
	return slices.ContainsFunc(p.gaps[gap], func(words []string) bool { return p.stands(words, gap, r, at) })
}

func (p *phrasing) stands(words []string, gap int, r reader, at int) bool {
	end := at + len(words)
	return end <= len(r.tokens) && (end == len(r.tokens)) == (gap == len(p.slots)) &&
		slices.EqualFunc(words, r.tokens[at:end], func(word string, t token) bool { return word == t.text })
}

// An attempt reads one request by one phrasing. It works out each gap at each token at most once.
type attempt struct {
	*phrasing
	reader reader
	// tails are the readings of all that is left, by the gap and the token at which it begins.
	tails map[place][]map[string]any
}

func (a *attempt) from(gap, at int) []map[string]any {
	found, done := a.tails[place{gap, at}]
	if done {
		return found
	}
	for _, words := range a.gaps[gap] {
		if !a.stands(words, gap, a.reader, at) {
			continue
		} else if gap == len(a.slots) {
			return []map[string]any{{}}
		}
		start, s := at+len(words), a.slots[gap]
		for end := start + 1; end <= min(start+maxSpan, len(a.reader.tokens)); end++ {
			if !a.opens(gap+1, a.reader, end) {
				continue
			}
			if value, ok := s.read(a.reader, place{start, end}); ok {
				found = extend(found, s.name, value, a.from(gap+1, end))
			}
		}
	}
	a.tails[place{gap, at}] = found
	return found
}

// extend adds to found the readings in which a slot has a value, before one of rest.
func extend(found []map[string]any, name string, value any, rest []map[string]any) []map[string]any {
	for _, tail := range rest {
		if again, repeated := tail[name]; repeated && again != value {
			continue
		}
		values := maps.Clone(tail)
		values[name] = value
		if len(found) < 2 && !slices.ContainsFunc(found, func(other map[string]any) bool { return maps.Equal(other, values) }) {
			found = append(found, values)
		}
	}
	return found
}

// readings is Matcher.readings for one skill, with no index to build.
func (c *Compiled) readings(r *request, vocabulary *Vocabulary) (found []Reading) {
	for _, p := range c.phrasings {
		found = p.addReadings(found, r, vocabulary)
	}
	return found
}

func (p *phrasing) addReadings(found []Reading, r *request, vocabulary *Vocabulary) []Reading {
	for _, params := range p.read(reader{r, vocabulary, p.skill.slotted}) {
		found = append(found, Reading{p.skill, p.text, params})
	}
	return found
}

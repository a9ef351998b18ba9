package harness

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Matcher finds the phrasings that fit a request. The zero value is empty. Any number may match
// at once, but not while another calls Put or Remove.
type Matcher struct {
	skills map[string]*Compiled
	root   *state
	// live and stale count the phrasings in the index that belong to its skills, and that no longer do.
	live, stale int
}

// A state is shared by the phrasings that are worded alike up to one of their slots.
type state struct {
	words words
	byGap map[string]*state
	ends  []*phrasing
}

// words is a trie of the gaps that may come next.
type words struct {
	next    map[string]*words
	reaches []*state
}

// Reading is one way to take a request as a call of a skill.
type Reading struct {
	Skill    *Compiled
	Phrasing string
	Params   map[string]any
}

// Put adds a skill, in place of any other under that key.
func (m *Matcher) Put(key string, skill *Compiled) {
	m.Remove(key)
	if m.root == nil {
		m.skills, m.root = map[string]*Compiled{}, &state{}
	}
	m.skills[key], m.live = skill, m.live+len(skill.phrasings)
	m.index(skill)
}

// Remove takes a skill out, if it is there.
func (m *Matcher) Remove(key string) {
	old := m.skills[key]
	if old == nil {
		return
	}
	delete(m.skills, key)
	for _, p := range old.phrasings {
		last := m.root.follow(p)
		last.ends = slices.DeleteFunc(last.ends, func(other *phrasing) bool { return other == p })
	}
	if m.live, m.stale = m.live-len(old.phrasings), m.stale+len(old.phrasings); m.stale > 4*m.live {
		m.root, m.stale = &state{}, 0
		for _, skill := range m.skills {
			m.index(skill)
		}
	}
}

func (m *Matcher) index(skill *Compiled) {
	for _, p := range skill.phrasings {
		last := m.root.follow(p)
		last.ends = append(last.ends, p)
	}
}

// follow returns the state in which a phrasing ends, and makes those on the way that are missing.
func (s *state) follow(p *phrasing) *state {
	for _, gap := range p.gaps {
		var key strings.Builder
		for _, way := range gap {
			key.WriteString(strings.Join(way, " ") + "|")
		}
		next := s.byGap[key.String()]
		if next == nil {
			if next = new(state); s.byGap == nil {
				s.byGap = map[string]*state{}
			}
			s.byGap[key.String()] = next
			for _, way := range gap {
				end := s.words.grow(way)
				end.reaches = append(end.reaches, next)
			}
		}
		s = next
	}
	return s
}

func (w *words) grow(way []string) *words {
	for _, word := range way {
		if w.next == nil {
			w.next = map[string]*words{}
		}
		if w.next[word] == nil {
			w.next[word] = &words{}
		}
		w = w.next[word]
	}
	return w
}

// worded returns the phrasings whose words fit, whatever stands in their slots. It enters each
// state at most once for each token.
func (m *Matcher) worded(r *request) (found []*phrasing) {
	type visit struct {
		*state
		at int
	}
	if m.root == nil || r == nil {
		return nil
	}
	seen := map[visit]bool{}
	var walk func(s *state, at int)
	walk = func(s *state, at int) {
		for w := &s.words; w != nil; at++ {
			for _, next := range w.reaches {
				if next.byGap == nil && at < len(r.tokens) || seen[visit{next, at}] {
					continue
				}
				if seen[visit{next, at}] = true; at == len(r.tokens) {
					found = append(found, next.ends...)
				}
				for end := at + 1; next.byGap != nil && end <= min(at+maxSpan, len(r.tokens)); end++ {
					walk(next, end)
				}
			}
			if at == len(r.tokens) {
				return
			}
			w = w.next[r.tokens[at].text]
		}
	}
	walk(m.root, 0)
	return found
}

// Readings returns each way to read the whole request. Pass them to Sole.
func (m *Matcher) Readings(text string, vocabulary *Vocabulary) []Reading {
	if m.live == 0 {
		return nil
	}
	return m.readings(readRequest(text), vocabulary)
}

func (m *Matcher) readings(r *request, vocabulary *Vocabulary) (found []Reading) {
	for _, p := range m.worded(r) {
		found = p.addReadings(found, r, vocabulary)
	}
	return found
}

// Sole returns what readings come to, if there are any and they all come to the same.
func Sole(readings []Reading) (Reading, bool) {
	if len(readings) == 0 {
		return Reading{}, false
	}
	first := readings[0]
	return first, !slices.ContainsFunc(readings[1:], func(other Reading) bool {
		return !bytes.Equal(other.Skill.Plan, first.Skill.Plan) || !maps.Equal(other.Params, first.Params)
	})
}

// Miss says why a request has no reading.
func (m *Matcher) Miss(text string) string {
	r := readRequest(text)
	if r == nil {
		return fmt.Sprintf("the request is empty, holds an invisible character, or has more than %d bytes or %d words", MaxRequestBytes, maxTokens)
	}
	near := m.worded(r)
	if len(near) == 0 {
		return "no phrasing of an active skill has these words, and no others"
	}
	size := func(p *phrasing) (n int) {
		for _, gap := range p.gaps {
			n += len(gap[0])
		}
		return n
	}
	p := slices.MaxFunc(near, func(a, b *phrasing) int { return size(a) - size(b) })
	if r.question && p.skill.writes && !p.question {
		return fmt.Sprintf("it is a question, and %s, which writes, has only %q", p.skill.Ref(), p.text)
	}
	return fmt.Sprintf("it is worded like %q of %s, but what stands in a slot is not a value that the slot accepts, or could be read in two ways", p.text, p.skill.Ref())
}

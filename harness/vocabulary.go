package harness

import (
	"encoding/json"
	"slices"
	"strings"
)

// Limits on what is known of one argument.
const (
	maxKnownValues = 4096
	maxKnownBytes  = 100
	maxSpellings   = 3
	maxNeighbours  = 256
	maxArguments   = 64
)

// KnownPrefix begins the keys of those records of a Memory that make up its Vocabulary.
const KnownPrefix = "known:"

// Vocabulary holds the values that a namespace's requests have given to each argument of each tool.
// It is no part of a skill, so a skill that is shown or shared takes none of them along.
// The zero value is empty.
type Vocabulary struct{ byTool map[string]map[string]*known }

type known struct {
	// Values gives the tool's spellings of each folded value.
	Values map[string][]string `json:"values"`
	// Repeated are those that it has been given more than once.
	Repeated map[string]bool `json:"repeated"`
	// Rivals are the tool's other arguments that had one of its values before it did.
	Rivals map[string]bool `json:"rivals"`
	// Before and After are the words that have stood next to a value.
	Before map[string]bool `json:"before"`
	After  map[string]bool `json:"after"`
}

func knownKey(tool, argument string) string { return KnownPrefix + tool + ":" + argument }

func toolOf(key string) string {
	tool, _, _ := strings.Cut(strings.TrimPrefix(key, KnownPrefix), ":")
	return tool
}

// Restore puts back a record whose key begins with KnownPrefix.
func (v *Vocabulary) Restore(key string, record []byte) error {
	entry := &known{}
	if err := json.Unmarshal(record, entry); err != nil {
		return err
	}
	v.put(key, entry)
	return nil
}

func (v *Vocabulary) put(key string, entry *known) {
	if v.byTool == nil {
		v.byTool = map[string]map[string]*known{}
	}
	if v.byTool[toolOf(key)] == nil {
		v.byTool[toolOf(key)] = map[string]*known{}
	}
	v.byTool[toolOf(key)][key] = entry
}

func (v *Vocabulary) get(key string) *known { return v.byTool[toolOf(key)][key] }

// add reports whether it learned anything.
func (v *Vocabulary) add(key, value string, r *request, at place) (changed bool) {
	folded, entry := foldText(value), v.get(key)
	if folded == "" || len(value) > maxKnownBytes || entry == nil && len(v.byTool[toolOf(key)]) >= maxArguments {
		return false
	}
	if entry == nil {
		entry = &known{Values: map[string][]string{}, Repeated: map[string]bool{}, Rivals: map[string]bool{}, Before: map[string]bool{}, After: map[string]bool{}}
		v.put(key, entry)
	}
	spellings := entry.Values[folded]
	if spellings != nil && !entry.Repeated[folded] {
		entry.Repeated[folded], changed = true, true
	}
	for otherKey, other := range v.byTool[toolOf(key)] {
		if otherKey != key && other.Values[folded] != nil && !entry.Rivals[otherKey] {
			entry.Rivals[otherKey], changed = true, true
		}
	}
	if !slices.Contains(spellings, value) && len(spellings) < maxSpellings && len(entry.Values) < maxKnownValues {
		entry.Values[folded], changed = append(spellings, value), true
	}
	note := func(words map[string]bool, i int) {
		if i >= 0 && i < len(r.tokens) && !words[r.tokens[i].text] && len(words) < maxNeighbours {
			words[r.tokens[i].text], changed = true, true
		}
	}
	note(entry.Before, at.from-1)
	note(entry.After, at.to)
	return changed
}

// read returns a known value, unless the words could be cut differently, or have also served
// another argument of the tool, for which the skill has no slot. Where two arguments have shared
// any value, one sighting does not settle to which of them another belongs.
func (v *Vocabulary) read(key string, r *request, at place, slotted map[string]bool) (string, bool) {
	entry := v.get(key)
	if entry == nil {
		return "", false
	}
	folded := fold(r.tokens[at.from:at.to])
	spellings := entry.Values[folded]
	if spellings == nil || entry.blurred(r.tokens, at) {
		return "", false
	}
	for otherKey, other := range v.byTool[toolOf(key)] {
		confusable := entry.Rivals[otherKey] || other.Rivals[key]
		if !slotted[otherKey] && (other.Values[folded] != nil || confusable && !entry.Repeated[folded]) {
			return "", false
		}
	}
	return spellings[max(slices.Index(spellings, r.typed(at.from, at.to)), 0)], true
}

// blurred reports whether a value might as well begin or end one word further in or out.
func (k *known) blurred(tokens []token, at place) bool {
	has := func(from, to int) bool {
		return from >= 0 && to <= len(tokens) && from < to && k.Values[fold(tokens[from:to])] != nil
	}
	from, to := at.from, at.to
	// "in Berlin" was once taken whole, but "in" is more often no part of the value.
	if to-from > 1 && !k.Repeated[fold(tokens[from:to])] && (k.Before[tokens[from].text] || k.After[tokens[to-1].text]) {
		return true
	}
	return has(from-1, to) || has(from, to+1) || has(from-1, from) || has(to, to+1) ||
		has(from+1, to) && (k.Before[tokens[from].text] || has(from, from+1)) ||
		has(from, to-1) && (k.After[tokens[to-1].text] || has(to-1, to))
}

package harness

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"countersign/internal/core"
)

// Limits on a skill's phrasings.
const (
	MaxPhrasings    = 500
	maxAlternatives = 64
	maxSlots        = 16
)

var (
	slotForm   = regexp.MustCompile(`\{\s*([^{}\s]+)\s*\}`)
	choiceForm = regexp.MustCompile(`\(([^()|]*\|[^()]*)\)`)
)

// A phrasing is slots with a gap of fixed words before, between and after them.
type phrasing struct {
	text string
	// gaps has one entry more than slots. Each lists the ways to word it.
	gaps     [][][]string
	slots    []*slot
	question bool
	skill    *Compiled
}

// Compiled is a skill whose phrasings are ready to match.
type Compiled struct {
	core.Skill
	writes    bool
	phrasings []*phrasing
	slotted   map[string]bool
}

// Compile reads a skill's phrasings. If the skill writes, a question matches only a phrasing that is one.
func Compile(skill core.Skill, writes bool) (*Compiled, error) {
	compiled := &Compiled{Skill: skill, writes: writes, slotted: map[string]bool{}}
	if len(skill.Phrasings) == 0 {
		return compiled, nil
	} else if len(skill.Phrasings) > MaxPhrasings {
		return nil, fmt.Errorf("a skill may have up to %d", MaxPhrasings)
	}
	slots, err := compileSlots(skill.Params)
	if err != nil {
		return nil, err
	}
	for _, s := range slots {
		for _, key := range s.known {
			compiled.slotted[key] = true
		}
	}
	for _, text := range skill.Phrasings {
		p := &phrasing{text: text, skill: compiled}
		if err := p.parse(slots); err != nil {
			return nil, fmt.Errorf("%.80q %w", text, err)
		}
		compiled.phrasings = append(compiled.phrasings, p)
	}
	return compiled, nil
}

func (p *phrasing) parse(slots map[string]*slot) error {
	for _, found := range slotForm.FindAllStringSubmatch(p.text, maxSlots+1) {
		if slots[found[1]] == nil {
			return fmt.Errorf("has the slot {%.64s}, which is not among the params", found[1])
		}
		p.slots = append(p.slots, slots[found[1]])
	}
	if len(p.slots) > maxSlots {
		return fmt.Errorf("has more than %d slots", maxSlots)
	}
	for _, name := range slices.Sorted(maps.Keys(slots)) {
		if slots[name].required && !slices.Contains(p.slots, slots[name]) {
			return fmt.Errorf("has no slot {%s}, and that parameter has no default", name)
		}
	}
	p.question = strings.HasSuffix(strings.Map(narrow, strings.TrimSpace(p.text)), "?")
	worded := false
	for i, gap := range slotForm.Split(p.text, -1) {
		ways, err := parseGap(gap, i == 0, i == len(p.slots))
		if err != nil {
			return err
		}
		p.gaps = append(p.gaps, ways)
		worded = worded || !slices.ContainsFunc(ways, func(words []string) bool { return !hasLetter(strings.Join(words, "")) })
	}
	if !worded {
		return errors.New("needs a word besides its slots")
	}
	return nil
}

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }

func parseGap(gap string, first, last bool) (ways [][]string, _ error) {
	fixed := choiceForm.Split(gap, -1)
	spelled := []string{fixed[0]}
	for i, choice := range choiceForm.FindAllStringSubmatch(gap, -1) {
		options := strings.Split(choice[1], "|")
		if len(spelled)*len(options) > maxAlternatives {
			return nil, fmt.Errorf("has more than %d ways to word one stretch", maxAlternatives)
		}
		var longer []string
		for _, start := range spelled {
			for _, option := range options {
				longer = append(longer, start+option+fixed[i+1])
			}
		}
		spelled = longer
	}
	for _, text := range spelled {
		tokens := tokenize(text)
		if strings.ContainsAny(text, "{|}") || tokens == nil && strings.TrimSpace(text) != "" {
			return nil, errors.New("cannot be read: write slots as {name} and choices as (this|that), with no slot in a choice")
		}
		if first {
			tokens = trimOpening(tokens)
		}
		if last {
			tokens = trimClosing(tokens)
		}
		ways = append(ways, texts(tokens))
	}
	return ways, nil
}

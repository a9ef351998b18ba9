package harness

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

// A job is what a set of examples have in common, with every explanation that fits them all.
type job struct {
	Name string `json:"name"`
	// Anchor is the key of a step that each example has. Family is shared by jobs with the same tools and constants.
	Anchor string `json:"anchor"`
	Family string `json:"family"`

	Steps    []*step           `json:"steps"`
	Params   map[string]*param `json:"params"`
	Facts    facts             `json:"facts"`
	Wordings []*wording        `json:"wordings"`
	// Conditional is true if its wording says "if". What holds for other wordings then says nothing of it.
	Conditional bool `json:"conditional,omitempty"`
	// Teacher is the user behind all its examples, until there are two.
	Teacher string `json:"teacher,omitempty"`
	// Computed counts the examples in whose answer the model worked something out.
	Computed int           `json:"computed,omitempty"`
	Evidence SkillEvidence `json:"evidence"`
	// Streak counts the examples since it was last wrong. Tick is when the last one came.
	Streak int   `json:"streak"`
	Tick   int64 `json:"tick"`

	// Skill is its document, while it has a Stage.
	Stage core.SkillStatus `json:"stage,omitempty"`
	Skill *core.Skill      `json:"skill,omitempty"`
	// Refuted gives the sightings that a phrasing needs, as it also fits requests that were served otherwise.
	Refuted map[string]int `json:"refuted,omitempty"`
}

// newJob returns a job that the example fits, and has yet to be merged into.
func newJob(s *sketch) *job {
	j := &job{Params: map[string]*param{}, Teacher: s.User}
	names := map[*span]string{}
	steps := slices.Clone(s.steps)
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(rank(a), rank(b)) })
	for _, from := range steps {
		made := *from
		made.Holes, made.calls, made.spans, made.found = slices.Clone(from.Holes), nil, nil, nil
		for i, given := range from.spans {
			if given != nil && names[given] == "" {
				path := from.Holes[i].Path
				names[given] = freeName(path[strings.LastIndex(path, ".")+1:], "value", func(name string) bool { return j.Params[name] != nil })
				j.Params[names[given]] = newParam(from.Holes[i], given.value)
			}
			made.Holes[i].Param = names[given]
		}
		j.Steps = append(j.Steps, &made)
	}
	naming := namer(names)
	var family []string
	for _, made := range j.Steps {
		made.Ways = renameWays(made.Ways, naming)
		family = append(family, made.tools()...)
		for i, h := range made.Holes {
			if value, fixed := made.constant(i); fixed {
				family = append(family, h.Path+value)
			}
		}
		if made.Needed && (j.Anchor == "" || made.Write) {
			j.Anchor = made.Key
		}
	}
	j.Facts, j.Family = s.facts.rename(naming), shortDigest(union(family, nil)...)
	title := strings.ToLower(strings.ReplaceAll(freeName(toolName(stepByKey(j.Steps, j.Anchor).tools()[0]), "job", nil), "_", "-"))
	j.Name = title + "-" + shortDigest(s.TaskID, s.Request)[:8]
	return j
}

// rank puts first the steps after which parameters are best named: the earliest, unless it may have led nowhere.
func rank(s *step) int {
	if s.Needed {
		return len(s.After)
	}
	return maxSteps + len(s.After)
}

func toolName(tool string) string { return tool[strings.Index(tool, ".")+1:] }

var unnameable = regexp.MustCompile(`[^A-Za-z0-9]+`)

// freeName makes a name that is good in an expression, and not taken.
func freeName(wish, otherwise string, taken func(string) bool) string {
	wish = strings.Trim(core.Prefix(unnameable.ReplaceAllString(wish, "_"), 40), "_")
	if !identifier.MatchString(wish) || reserved[wish] {
		wish = otherwise
	}
	name := wish
	for n := 2; taken != nil && taken(name); n++ {
		name = wish + "_" + strconv.Itoa(n)
	}
	return name
}

func (s *step) tools() []string {
	if s.Tool == "" {
		return s.Tools
	}
	return []string{s.Tool}
}

// sources lists the step's ways, the simplest first.
func (s *step) sources() []string {
	return slices.SortedFunc(maps.Keys(s.Ways), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

// constant returns the literal in a hole for which there is no other explanation.
func (s *step) constant(i int) (string, bool) {
	value := ""
	for _, explained := range s.Ways {
		if s.Holes[i].Param != "" || len(explained[i]) != 1 || !isConstant(explained[i][0]) {
			return "", false
		}
		value = explained[i][0][len(constMark):]
	}
	return value, value != ""
}

func (j *job) writes() bool {
	return slices.ContainsFunc(j.Steps, func(s *step) bool { return s.Write })
}

func (j *job) tools() (tools []string) {
	for _, s := range j.Steps {
		tools = union(tools, s.tools())
	}
	return tools
}

// explained reports whether each argument has an explanation that can be relied on.
func (j *job) explained() bool {
	static := func(key string) bool { s := stepByKey(j.Steps, key); return s.Result != "" && !s.Write }
	for _, s := range j.Steps {
		if len(s.Ways) == 0 {
			return false
		}
		for i, h := range s.Holes {
			// A figure to write may have been worked out from a result that has never changed.
			value, fixed := s.constant(i)
			if fixed && (h.Fickle || s.Write && hasDigit(value) && slices.ContainsFunc(s.After, static)) {
				return false
			}
		}
	}
	return true
}

// personal reports whether a constant may be the teacher's own, as in "my cost centre".
func (j *job) personal(w *wording) bool {
	for _, s := range j.Steps {
		for i, h := range s.Holes {
			value, fixed := s.constant(i)
			identifies := named(h.Path, identityNames) || strings.HasPrefix(value, `"`) && (hasDigit(value) || strings.Contains(value, "@"))
			if fixed && (identifies || w.says(possessive)) {
				return true
			}
		}
		if s.Tool == "" && (w.says(possessive) || strings.Contains(s.Shape, w.Teacher)) {
			return true
		}
	}
	return false
}

// parries reports whether the job's guards would stop it on the results that another job has seen.
func (j *job) parries(other *job) bool {
	for fact, values := range j.Facts {
		if theirs := other.Facts[fact]; theirs != nil && j.guards(fact) && len(core.Overlap(values, theirs)) == 0 {
			return true
		}
	}
	return false
}

// agrees reports whether the job, given params, would do what another did for the sample of a wording.
func (j *job) agrees(params map[string]any, other *job, w *wording) bool {
	values := map[string]string{}
	for name, value := range params {
		values[name] = loosely(value)
	}
	if other == j {
		return maps.Equal(values, w.Values)
	}
	return len(j.Steps) == len(other.Steps) && !slices.ContainsFunc(j.Steps, func(mine *step) bool {
		theirs := stepByKey(other.Steps, mine.Key)
		return theirs == nil || !slices.ContainsFunc(core.Overlap(mine.sources(), theirs.sources()), func(source string) bool {
			for i := range mine.Holes {
				if len(core.Overlap(mine.candidates(source, i, values), theirs.candidates(source, i, w.Values))) == 0 {
					return false
				}
			}
			return true
		})
	})
}

// candidates are what may fill a hole: loose values, and expressions.
func (s *step) candidates(source string, i int, params map[string]string) []string {
	if name := s.Holes[i].Param; name != "" {
		return []string{params[name]}
	}
	all := slices.Clone(s.Ways[source][i])
	for n, explanation := range all {
		if isConstant(explanation) {
			value, _ := core.Decode([]byte(explanation[len(constMark):]))
			all[n] = loosely(value)
		}
	}
	return all
}

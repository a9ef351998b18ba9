package harness

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"countersign/internal/core"
)

const (
	maxShapes = 24
	// shapesToWiden is how many shapes of one sort, such as web-1, db-2 and api-3, vouch for all of that sort.
	shapesToWiden = 3
)

// A param is what is known of the values that a job takes from the request, whatever the wording.
type param struct {
	// Known is the key of its values in the Vocabulary.
	Known  string `json:"known"`
	Path   string `json:"path"`
	Number bool   `json:"number,omitempty"`
	// Only is the literal of its value, until it has had two.
	Only string `json:"only,omitempty"`
	// Shapes gives the one value seen of each shape, or "" once there are two and the shape is accepted.
	Shapes map[string]string `json:"shapes"`
	// Sorts gives the shapes seen of each wider sort.
	Sorts map[string][]string `json:"sorts"`
}

func newParam(h hole, value any) *param {
	_, number := value.(json.Number)
	return &param{Known: knownKey(h.Tool, h.Path), Path: h.Path, Number: number, Only: literal(value), Shapes: map[string]string{}, Sorts: map[string][]string{}}
}

// note takes in a value and the tokens that spelled it. It reports whether its shape now covers the value.
func (p *param) note(value any, typed []token) bool {
	if only, _ := core.Decode([]byte(p.Only)); loosely(only) != loosely(value) {
		p.Only = ""
	}
	text, _ := asText(value)
	shape, sort := p.shapeOf(text, typed)
	if shape == "" || len(p.Sorts[sort]) >= shapesToWiden {
		return shape != ""
	}
	if sort != "" && (len(p.Sorts) < maxShapes || p.Sorts[sort] != nil) {
		p.Sorts[sort] = union(p.Sorts[sort], []string{shape})
	}
	if len(p.Shapes) >= maxShapes {
		maps.DeleteFunc(p.Shapes, func(other, first string) bool { return first != "" && other != shape })
	}
	if first, seen := p.Shapes[shape]; seen && first != text || p.Number && readers[shape] != nil {
		p.Shapes[shape] = ""
	} else if !seen && len(p.Shapes) < maxShapes {
		p.Shapes[shape] = text
	}
	first, seen := p.Shapes[shape]
	return seen && first == "" && shape != kindQuoted
}

var (
	runs     = regexp.MustCompile(`[0-9]+|[^0-9]+`)
	segments = regexp.MustCompile(`[0-9A-Za-z]+|[^0-9A-Za-z]+`)
)

func (p *param) shapeOf(text string, typed []token) (shape, sort string) {
	own := tokenize(text)
	is := func(kind string) bool {
		if len(own) != 1 || own[0].raw != text {
			return false
		}
		read, ok := readers[kind](own)
		return ok && read == text
	}
	digits := text != "" && strings.Trim(text, "0123456789") == ""
	switch grouped := strings.Contains(typed[0].text, ","); {
	case p.Number && digits && !named(p.Path, identityNames):
		return kindInteger, ""
	case digits && !grouped:
		return "/[0-9]{" + strconv.Itoa(len(text)) + "}/", ""
	case p.Number || is(kindAmount):
		return kindAmount, ""
	case is(kindDate):
		return kindDate, ""
	case is(kindMonth):
		return kindMonth, ""
	case is(kindEmail):
		_, domain, _ := strings.Cut(strings.ToLower(text), "@")
		return `/(?i)[a-z0-9._+-]+@` + regexp.QuoteMeta(domain) + "/", kindEmail
	case len(own) == 1 && own[0].raw == text && hasDigit(text) && len(text) <= maxKnownBytes:
		return "/" + runs.ReplaceAllStringFunc(text, func(run string) string {
			if startsWithDigit(run) {
				return "[0-9]+"
			}
			return regexp.QuoteMeta(run)
		}) + "/", sortOf(text)
	case typed[0].quoted && typed[0].raw == text:
		return kindQuoted, ""
	}
	return "", ""
}

// sortOf keeps an identifier's punctuation and letter case, and the lengths of the parts of a random one.
func sortOf(text string) string {
	letters := "A-Za-z"
	if text == strings.ToLower(text) {
		letters = "a-z"
	} else if text == strings.ToUpper(text) {
		letters = "A-Z"
	}
	mixed := func(part string) bool { return hasDigit(part) && hasLetter(part) }
	random := slices.ContainsFunc(segments.FindAllString(text, -1), mixed)
	return "/" + segments.ReplaceAllStringFunc(text, func(part string) string {
		switch {
		case random && hasDigit(part):
			return "[0-9" + letters + "]{" + strconv.Itoa(len(part)) + "}"
		case hasDigit(part):
			return "[0-9]+"
		case identifier.MatchString(part) && hasLetter(part):
			return "[" + letters + "]+"
		}
		return regexp.QuoteMeta(part)
	}) + "/"
}

// schema describes the values that the parameter accepts. If bold, one value vouches for its shape.
func (p *param) schema(bold bool) schema {
	s := schema{Type: "string"}
	if p.Number {
		s.Type = "number"
	}
	if only, _ := core.Decode([]byte(p.Only)); only != nil && !bold {
		s.Enum = []any{only}
		return s
	}
	for shape, first := range p.Shapes {
		if _, amounts := p.Shapes[kindAmount]; (first == "" || bold) && (shape != kindInteger || !amounts) {
			s.Accepts = append(s.Accepts, shape)
		}
	}
	for sort, shapes := range p.Sorts {
		if len(shapes) >= shapesToWiden {
			s.Accepts = append(s.Accepts, sort)
		}
	}
	slices.Sort(s.Accepts)
	if !p.Number || s.Accepts == nil {
		s.Accepts = append(s.Accepts, p.Known)
	}
	return s
}

package config

import (
	"os"
	"regexp"
	"strings"

	"countersign/internal/core"
)

const literalAdvice = "for a literal ${, write $${"

// reference matches an escaped "${", a whole ${NAME}, or a "${" that starts neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_]\w*\})?`)

// expand replaces each ${NAME} in a parsed value. What a variable holds is not read again.
func (r *reader) expand(key, text string) (expanded string, ok bool) {
	var unset []string
	malformed := false
	expanded = reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$${" {
			return "${"
		}
		name := strings.Trim(found, "${}")
		value, set := os.LookupEnv(name)
		switch {
		case name == "":
			malformed = true
		case !set:
			unset = append(unset, name)
		case secretLooking(name):
			r.config.hidden = append(r.config.hidden, value)
		}
		return value
	})
	switch unset = core.SortedSet(unset); {
	case len(unset) == 1:
		r.add(key, "the environment variable %s is not set; %s", unset[0], literalAdvice)
	case len(unset) > 1:
		r.add(key, "the environment variables %s are not set; %s", strings.Join(unset, ", "), literalAdvice)
	case malformed:
		r.add(key, "${ must start a variable, as in ${NAME}; %s", literalAdvice)
	default:
		return expanded, true
	}
	return "", false
}

package llm

import (
	"regexp"
	"strings"

	"countersign/internal/core"
)

const (
	maxNameLength  = 64
	nameHashLength = 16
)

var (
	// A plain source neither holds "__" nor ends in "_", so the first "__" of a function name is the dot.
	plainToolName = regexp.MustCompile(`^[A-Za-z](_?[A-Za-z0-9-])*\.[A-Za-z0-9_-]+$`)
	hashedName    = regexp.MustCompile(`_h[0-9a-f]{16}$`)
	validName     = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	unsafeInName  = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	// Gemini refuses a name that starts with a digit or a hyphen.
	safeNameStart = regexp.MustCompile(`^[A-Za-z_]`)
)

// FunctionName turns SOURCE.TOOL into SOURCE__TOOL. A name that providers would refuse,
// or that another tool could also have, is tidied and ends in a hash of the original.
func FunctionName(fullToolName string) string {
	name := strings.Replace(fullToolName, ".", "__", 1)
	if len(name) <= maxNameLength && plainToolName.MatchString(fullToolName) && !hashedName.MatchString(name) {
		return name
	}
	name = unsafeInName.ReplaceAllString(name, "_")
	if !safeNameStart.MatchString(name) {
		name = "_" + name
	}
	suffix := "_h" + core.Digest(fullToolName)[:nameHashLength]
	return core.Prefix(name, maxNameLength-len(suffix)) + suffix
}

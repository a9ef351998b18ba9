package core

import (
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// MatchTool reports whether pattern, a glob over SOURCE.TOOL or a bare tool name, covers a tool.
func MatchTool(pattern, fullName string) bool {
	if !strings.Contains(pattern, ".") {
		_, bare, _ := strings.Cut(fullName, ".")
		if match.Match(bare, pattern) {
			return true
		}
	}
	return match.Match(fullName, pattern)
}

// MatchAnyTool reports whether any of patterns covers a tool.
func MatchAnyTool(patterns []string, fullName string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchTool(pattern, fullName) })
}

// IsGlob reports whether pattern can match more than one name.
func IsGlob(pattern string) bool { return match.IsPattern(pattern) }

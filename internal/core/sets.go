package core

import "slices"

// Overlap returns the names that are in both lists.
func Overlap(a, b []string) []string {
	shared := []string{}
	for _, name := range a {
		if slices.Contains(b, name) {
			shared = append(shared, name)
		}
	}
	return shared
}

// SortedSet sorts names in place, and drops those that repeat.
func SortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

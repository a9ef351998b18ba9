// Package harness learns skills from finished tasks, and matches requests against the phrasings
// of skills. It does no I/O. Wherever it cannot be sure, it answers that nothing matches.
package harness

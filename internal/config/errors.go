package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
)

// keyError is a problem at one place in the file.
type keyError struct {
	line    int
	message string
	cause   error
}

func (e *keyError) Error() string { return e.message }
func (e *keyError) Unwrap() error { return e.cause }

// ErrorAt places err at a key such as "boundary.rules[2].when", in the form of Parse's errors and with
// secrets masked. Indexes start at 0. A key that the file lacks gets the line of its table.
func (c *Config) ErrorAt(key string, err error) error {
	if err == nil {
		return nil
	}
	placed := c.doc.errorOn(c.doc.lineOf(key), key, err)
	placed.message = core.Secrets{}.With(c.Secrets()...).Mask(placed.message)
	return placed
}

func (d document) errorOn(line int, key string, cause error) *keyError {
	place := d.name
	if line > 0 {
		place = fmt.Sprintf("%s:%d", d.name, line)
	}
	parts := slices.DeleteFunc([]string{place, key, cause.Error()}, func(part string) bool { return part == "" })
	return &keyError{line: line, message: strings.Join(parts, ": "), cause: cause}
}

// report gathers a file's problems. No message repeats a value, since any value may be a misplaced secret.
type report struct {
	doc      document
	problems []*keyError
	faulty   map[string]bool
}

// add records a problem, unless it may only follow from an earlier one at the same key or around it.
func (r *report) add(key, format string, args ...any) {
	for around := key; around != ""; around = parent(around) {
		if r.faulty[around] {
			return
		}
	}
	r.problems = append(r.problems, r.doc.errorOn(r.doc.lineOf(key), key, fmt.Errorf(format, args...)))
	r.markFaulty(key)
}

func (r *report) markFaulty(key string) {
	if r.faulty == nil {
		r.faulty = map[string]bool{}
	}
	r.faulty[key] = true
}

// require records a problem at key unless ok.
func (r *report) require(ok bool, key, format string, args ...any) {
	if !ok {
		r.add(key, format, args...)
	}
}

// given reports whether key has a value, or was meant to have one that could not be read.
func (r *report) given(key, value string) bool { return value != "" || r.faulty[key] }

func (r *report) err() error {
	slices.SortFunc(r.problems, func(a, b *keyError) int {
		return cmp.Or(cmp.Compare(a.line, b.line), strings.Compare(a.message, b.message))
	})
	errs := make([]error, len(r.problems))
	for i, problem := range r.problems {
		errs[i] = problem
	}
	return errors.Join(errs...)
}

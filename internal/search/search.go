// Package search ranks short texts, such as tools' descriptions, by the words that they share with a query.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"

	"countersign/internal/core"
)

// maxText is how much of each text and of the query is read.
const maxText = 4096

// Hit is an item with its score, which is zero if it shares no word with the query.
type Hit[T any] struct {
	Item  T
	Score float64
}

// Rank returns all items, the best match first, by BM25. Ties keep their order.
func Rank[T any](items []T, query string, text func(T) string) []Hit[T] {
	wanted := core.SortedSet(Terms(query))
	counts, lengths := make([][]float64, len(items)), make([]float64, len(items))
	holders, total := make([]float64, len(wanted)), 1.0
	for i, item := range items {
		terms := sortedTerms(text(item))
		counts[i], lengths[i] = make([]float64, len(wanted)), float64(len(terms))
		for at, term := range wanted {
			for next, _ := slices.BinarySearch(terms, term); next < len(terms) && terms[next] == term; next++ {
				counts[i][at]++
			}
			holders[at] += min(counts[i][at], 1)
		}
		total += lengths[i]
	}
	const saturation, lengthWeight = 1.2, 0.75
	hits, size := make([]Hit[T], len(items)), float64(len(items))
	for i, item := range items {
		hits[i].Item = item
		damping := saturation * (1 - lengthWeight + lengthWeight*lengths[i]*size/total)
		for at, count := range counts[i] {
			if count > 0 {
				hits[i].Score += math.Log1p((size-holders[at]+0.5)/(holders[at]+0.5)) * count / (count + damping)
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit[T]) int { return cmp.Compare(b.Score, a.Score) })
	return hits
}

// known saves reading the same descriptions again on each of a model's turns.
var known, _ = lru.New[string, []string](4096)

func sortedTerms(text string) []string {
	text = core.Prefix(text, maxText)
	terms, found := known.Get(text)
	if !found {
		text = strings.Clone(text)
		terms = slices.Sorted(slices.Values(Terms(text)))
		known.Add(text, terms)
	}
	return terms
}

// Terms are words without a plural's ending, numbers, and each pair of neighbouring Chinese characters.
func Terms(text string) []string {
	text = core.Prefix(text, maxText)
	found := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	for _, word := range core.Words(strings.Map(blankUnless(func(r rune) bool { return !isHan(r) }), text)) {
		found = append(found, singular(word))
	}
	for run := range strings.FieldsSeq(strings.Map(blankUnless(isHan), text)) {
		characters := []rune(run)
		for i := range max(len(characters)-1, 1) {
			found = append(found, string(characters[i:min(i+2, len(characters))]))
		}
	}
	return found
}

func singular(word string) string {
	if stem, found := strings.CutSuffix(word, "ies"); found {
		return stem + "y"
	}
	// Both tax and taxes, and both invoice and invoices, come to one stem.
	return strings.TrimRight(word, "es")
}

func isHan(r rune) bool { return r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r) }

func blankUnless(keep func(rune) bool) func(rune) rune {
	return func(r rune) rune {
		if keep(r) {
			return r
		}
		return ' '
	}
}

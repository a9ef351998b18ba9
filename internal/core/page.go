package core

import "iter"

// Page is one stretch of a list.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"The cursor of the next page, or null on the last."`
}

// MapPage returns the same stretch of a list, with each item in another form.
func MapPage[From, To any](page Page[From], convert func(From) To) Page[To] {
	items := make([]To, len(page.Items))
	for i, item := range page.Items {
		items[i] = convert(item)
	}
	return Page[To]{Items: items, Next: page.Next}
}

// AllItems yields the items of every page of a list, whose first has the cursor "". An error is its last.
func AllItems[T any](read func(cursor string) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := new(""); cursor != nil; {
			page, err := read(*cursor)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			cursor = page.Next
		}
	}
}

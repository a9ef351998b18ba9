package search

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func itself(text string) string { return text }

func TestTheBestMatchComesFirst(t *testing.T) {
	tools := []string{
		"list_invoices List the invoices", "reverseJournalEntry Undo a posting", "get_tax Get the rate of one tax",
		"form_1099 File the form", "form_1042 File the form", "查询发票状态", "查询余额",
	}
	for query, want := range map[string]int{
		"the invoice": 0, "reverse these journal entries": 1, "TAXES": 2, "file a 1042": 4, "请查询账户余额": 6,
	} {
		assert.Equal(t, tools[want], Rank(tools, query, itself)[0].Item, query)
	}
	for i, hit := range Rank(tools, "payroll", itself) {
		assert.Equal(t, Hit[string]{Item: tools[i]}, hit, "ties keep their order")
	}
	assert.Empty(t, Rank(nil, "", itself))
}

func TestARareWordOutranksCommonOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		texts := make([]string, 20+random.IntN(100))
		for i := range texts {
			texts[i] = fmt.Sprint("get the record ", i)
		}
		at := random.IntN(len(texts))
		texts[at] = "accrual"
		hits := Rank(texts, "get the accrual record", itself)
		require.Len(t, hits, len(texts))
		require.Equal(t, "accrual", hits[0].Item)
	}
}

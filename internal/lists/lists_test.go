package lists

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"countersign/internal/core"
)

const payments = `{"type": "array", "items": {"type": "object", "required": ["invoice_id", "amount"], "properties": {
	"invoice_id": {"type": "string", "title": "Invoice no."}, "amount": {"type": "number"}, "currency": {"type": "string"},
	"due": {"type": "string", "format": "date"}, "urgent": {"type": "boolean"}, "units": {"type": "integer", "maximum": 5000},
	"method": {"enum": ["SEPA", "wire"]}}}}`

func read(file string, options Options) (List, error) {
	return Read([]byte(file), "rows", json.RawMessage(payments), options)
}

func mustRead(t *testing.T, file string, options Options) List {
	t.Helper()
	list, err := read(file, options)
	require.NoError(t, err, file)
	return list
}

// cells reads texts as one column, and returns their values as JSON.
func cells(name string, options Options, texts ...string) (string, error) {
	options.NoTotals = true
	var schema struct {
		Items struct{ Properties map[string]json.RawMessage }
	}
	_ = json.Unmarshal([]byte(payments), &schema)
	list, err := Read([]byte("sep=|\n"+name+"\n"+strings.Join(texts, "\n")), name, fmt.Appendf(nil, `{"items": %s}`, schema.Items.Properties[name]), options)
	return string(list.Rows), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "invoice_id,amount,due\n007,1204.50,2027-01-31\nB-2,90071992547409.93,2027-02-01\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for _, file := range []string{
		clean, "\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"sep=;\r\n" + strings.ReplaceAll(clean, ",", ";"), strings.ReplaceAll(clean, ",", " | "), strings.ReplaceAll(clean, "\n", ",,\n,,\n\n"),
		"Payment run; week 4\n\"Exported 2027-01-04, by \"\"AP\"\"\",,\n\n" + clean,
		"Due;Notes; INVOICE  NO. ;Amount (EUR)\n31.01.2027;\"a;\nb\";'007;1.204,50 €\n01.02.2027;;B-2;90.071.992.547.409,93\n",
		",Invoice-ID,AMOUNT,Due\n,=\"007\",\"$1,204.50\",\"January 31, 2027\"\n,Invoice-ID,AMOUNT,Due\n,B-2,90071992547409.93,01-Feb-27\n",
		clean + "\nTotal:,90071992548614.43,\n",
	} {
		assert.Equal(t, `[{"amount":1204.50,"due":"2027-01-31","invoice_id":"007"},{"amount":90071992547409.93,"due":"2027-02-01","invoice_id":"B-2"}]`,
			string(mustRead(t, file, Options{}).Rows), file)
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		column  string
		options Options
		texts   []string
		want    string
	}{
		{"amount", Options{}, []string{"1 204,5", "1'204.50", "12,34,567.00", ".5", "0,125", "1\u202f204", "EUR 5", "１２．５"}, `[1204.5,1204.50,1234567.00,0.5,0.125,1204,5,12.5]`},
		{"amount", Options{}, []string{"-$5", "$-5", "($5.10)", "$ (5)", "5-", "−5", "+5", "-0.00"}, `[-5,-5,-5.10,-5,-5,-5,5,0.00]`},
		{"amount", Options{}, []string{"1,250", "1,204.55"}, `[1250,1204.55]`},
		{"amount", Options{}, []string{"1.250", "0.125"}, `[1.250,0.125]`},
		{"amount", Options{Decimal: "comma"}, []string{"1.250", "1,250"}, `[1250,1.250]`},
		{"units", Options{}, []string{"12.00", "0"}, `[12,0]`},
		{"urgent", Options{}, []string{"YES", "0", "False"}, `[true,false,false]`},
		{"due", Options{}, []string{"2027/3/4", "20270304", "4 March 2027", "Thu, Mar 4th, 2027", "2027-03-04 00:00:00", "2027年3月4日"}, `[` + strings.Repeat(`"2027-03-04",`, 5) + `"2027-03-04"]`},
		{"due", Options{}, []string{"3/4/2027", "3/25/2027"}, `["2027-03-04","2027-03-25"]`},
		{"due", Options{Dates: "dmy"}, []string{"03/04/27", "2027-03-04"}, `["2027-04-03","2027-03-04"]`},
	} {
		got, err := cells(c.column, c.options, c.texts...)
		require.NoError(t, err, c.texts)
		assert.Equal(t, c.want, got)
	}
}

func TestCellsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		column  string
		texts   []string
		message string
	}{
		{"amount", []string{"5", "1,234"}, `row 3, amount: "1,234" could be 1234 or 1.234: write it with no grouping, or give --decimal`},
		{"amount", []string{"1.250", "12.50"}, `row 2, amount: "1.250" could be`},
		{"amount", []string{"1,250", "1,204.55", "12,50"}, `"1,250" could be`},
		{"amount", []string{"1,23,4"}, "not a number"},
		{"amount", []string{"5%", "5k", "50¢", "5 CR", "(-5)", "1 2"}, `row 7, amount: "1 2" is not a number`},
		{"amount", []string{"$5", "€6"}, "no currency to tell them apart"},
		{"units", []string{"0042"}, "leading zeros"},
		{"units", []string{"5001"}, "row 2: "},
		{"invoice_id", []string{"1.23457E+11"}, "rounded by a spreadsheet"},
		{"invoice_id", []string{"#N/A"}, "spreadsheet's error"},
		{"due", []string{"03/04/2027"}, `row 2, due: "03/04/2027" could be 2027-03-04 or 2027-04-03`},
		{"due", []string{"03/04/2027", "25/04/2027", "04/25/2027"}, "could be"},
		{"due", []string{"03/04/2027", "25.04.2027"}, "could be"},
		{"due", []string{"15/01/27"}, "could be 2015-01-27 or 2027-01-15"},
		{"due", []string{"2027-02-30", "46418", "2027-03-04 17:00"}, `row 4, due: "2027-03-04 17:00" is not a date`},
	} {
		_, err := cells(c.column, Options{}, c.texts...)
		require.ErrorContains(t, err, c.message, c.texts)
	}
	_, err := cells("amount", Options{Decimal: "point"}, "12,50")
	require.ErrorContains(t, err, "not a number with a decimal point")
	_, err = cells("due", Options{Dates: "mdy"}, "25/04/2027")
	require.ErrorContains(t, err, "not a date in the order mdy")
}

func TestFilesThatAreRefused(t *testing.T) {
	for file, message := range map[string]string{
		"":                                   "the file is empty",
		"invoice_id,amount\n":                "no row below the header",
		"PK\x03\x04":                         "workbook",
		"invoice_id,amount\nM\xfcller,5":     "line 2 is not UTF-8",
		"A-1,5\nA-2,6":                       "row 1 should name the columns",
		"invoice_id,price\nA,5":              "no column is named amount",
		"invoice_id,amount,Amount\nA,5,6":    "names the column amount twice",
		"invoice_id,amount,curency\nA,5,EUR": `"curency": if that is currency`,
		"invoice_id,amount\nA,1,204.55":      "row 2 has more cells than the header",
		"invoice_id,amount,currency\nA,5,\nB,1,204.55,":        "row 3 has more cells than the header",
		"invoice_id,amount\n\"A\n1\",5\n\nB,":                  "row 4, amount: it is empty",
		"invoice_id,amount\nA,5\n\"B,6\nC,7":                   "row 3 has a stray or unclosed quote",
		"invoice_id,amount,currency\nA,$5,EUR":                 `it is in $, and the row's currency is "EUR"`,
		"A,5,EUR\ninvoice_id,amount,currency\nB,6,EUR":         "row 1 looks like an item",
		"invoice_id,amount\n" + strings.Repeat("A,x\n", 25):    "and 15 more",
		"invoice_id,amount\n" + strings.Repeat("A,1\n", 1e5+1): "up to 100000 rows",
		strings.Repeat(",", maxCells+1):                        "cells",
	} {
		_, err := read(file, Options{})
		require.ErrorContains(t, err, message, core.Shorten(file, 80))
	}
}

func TestATotalNeverBecomesAnItem(t *testing.T) {
	const items = "invoice_id,vendor,amount,currency\nA-1,Acme,100.10,EUR\nA-2,Bolt,200,EUR\n"
	for last, count := range map[string]int{
		"Total,,300.10,":         2,
		"GRAND TOTAL,,300.1,EUR": 2,
		",Summe,\"300,10 €\",":   2,
		",,300.10,":              2,
		"Total due,,300.10,":     2,
		"Subtotal,,300.10,\nA-3,Acme,5,USD\nTotal USD,,5,USD\nTotal EUR,,300.10,EUR": 3,
		"A-3,Total,50,EUR":          3,
		"A-3,Total Energies,50,EUR": 3,
		"A-3,Acme,300.10,EUR":       3,
	} {
		assert.Equal(t, count, mustRead(t, items+last, Options{}).Count, last)
	}
	for _, last := range []string{"Total,,299,EUR", "Total,2 invoices,299,EUR", "Total due,x,299,EUR", "Week 4,Total,299,", "Yhteensä,,300.10,EUR", "Week 4,Total due,300.10,EUR", "Yhteensä,,300.10,EUR\nA-3,Acme,5,EUR"} {
		_, err := read(items+last, Options{})
		require.ErrorContains(t, err, "row 4 ", last)
		require.ErrorContains(t, err, "--no-totals", last)
		assert.GreaterOrEqual(t, mustRead(t, items+last, Options{NoTotals: true}).Count, 3)
	}
	_, err := read(items+",,299,", Options{})
	require.ErrorContains(t, err, "row 4 looks like a total")
	list, err := Read([]byte("Payee,Sum due\nAcme,1.50\nBolt,2\nTotal,3.50"), "rows", nil, Options{})
	require.NoError(t, err)
	assert.Equal(t, `[{"payee":"Acme","sum_due":"1.50"},{"payee":"Bolt","sum_due":"2"}]`, string(list.Rows))
	assert.Contains(t, list.Notes[0], "Row 4 is a total")
}

func TestAnAmountInAnyLocaleIsReadRightOrRefused(t *testing.T) {
	random, readRight := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		locale := []string{"en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "pt-BR"}[random.IntN(6)]
		printer := message.NewPrinter(language.MustParse(locale))
		mark := printer.Sprintf("%.1f", 0.0)[1:2]
		var texts, want []string
		for range 1 + random.IntN(3) {
			whole := random.Int64N(1 << (1 + random.IntN(40)))
			text, digits := printer.Sprintf("%d", whole), fmt.Sprint(whole)
			if decimals := fmt.Sprint(1000 + random.IntN(1000))[1:][:random.IntN(4)]; decimals != "" {
				text, digits = text+mark+decimals, digits+"."+decimals
			}
			texts, want = append(texts, text), append(want, digits)
		}
		if got, err := cells("amount", Options{}, texts...); err == nil {
			require.Equal(t, "["+strings.Join(want, ",")+"]", got, texts)
			readRight++
		} else {
			require.ErrorContains(t, err, "could be", texts)
		}
	}
	assert.Greater(t, readRight, 1500)
}

func TestAPlansToolsTypeTheColumns(t *testing.T) {
	schema := SchemaInPlan(json.RawMessage(`{"steps": [
		{"id": "other", "tool": "l.pay", "for_each": "params.rows2", "args": {"amount": "{{ item.memo }}"}},
		{"id": "pay", "tool": "l.pay", "for_each": "params.rows", "args": {"id": "{{item.invoiceId}}", "amount": "{{ item.net }}", "text": "For {{ item.memo }}"}}]}`),
		"rows", func(string) json.RawMessage {
			return json.RawMessage(`{"properties": {"id": {"type": "string"}, "amount": {"anyOf": [{"type": "number"}, {"type": "null"}], "default": 1}}}`)
		})
	list, err := Read([]byte("Invoice ID;Net;Memo;Cost Centre\n007;1.204,50;12;0042"), "rows", schema, Options{})
	require.NoError(t, err)
	assert.Equal(t, `[{"cost_centre":"0042","invoiceId":"007","memo":"12","net":1204.50}]`, string(list.Rows))
}

func TestWrittenCellsStayText(t *testing.T) {
	for want, value := range map[string]any{
		"'=1+1": "=1+1", "'@SUM(A1)": "@SUM(A1)", "'-2+3": "-2+3", "' =1": " =1", "'007": "007", "'2027-01-31": "2027-01-31", "'MAR-1": "MAR-1", "'TRUE": "TRUE",
		"a;'=1+1": "a;=1+1", "INV-1": "INV-1", "-1204.50": json.Number("-1204.50"), "'90071992547409.93": json.Number("90071992547409.93"),
		`{"a":1.10}`: map[string]any{"a": json.Number("1.10")}, "true": true,
	} {
		assert.Equal(t, want, written(value))
	}
	assert.Less(t, len(written(strings.Repeat(";=", 40_000))), 32_767)

	var file strings.Builder
	out, err := NewWriter(&file)
	require.NoError(t, err)
	require.NoError(t, out.Write("invoice_id", "amount"))
	require.NoError(t, out.Write("007", json.Number("90071992547409.93")))
	require.NoError(t, out.Flush())
	assert.Equal(t, `[{"amount":90071992547409.93,"invoice_id":"007"}]`, string(mustRead(t, file.String(), Options{}).Rows))
}

func BenchmarkRead(b *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		file := []byte("Invoice ID;Amount;Currency;Due\n")
		for i := range rows {
			file = fmt.Appendf(file, "INV-%d;1.%03d,50 €;EUR;31.01.2027\n", i, i%1000)
		}
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			for b.Loop() {
				_, err := Read(file, "rows", json.RawMessage(payments), Options{})
				require.NoError(b, err)
			}
		})
	}
}

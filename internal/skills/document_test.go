package skills

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"countersign/internal/core"
)

const fee = `name: fee
description: Post the fee.
tools: [ledger.post_*]
params:
  memo: {type: string}
  amount: {type: number, default: 90071992547409.90}
plan:
  steps:
    - id: post
      tool: ledger.post_entry
      args: {memo: "{{ params.memo }}", account: "007", day: 2027-01-31, country: NO}
`

func parsed(t *testing.T, text string) core.Skill {
	skill, err := Parse([]byte(text))
	require.NoError(t, err, text)
	return skill
}

func TestASkillKeepsItsOrderDigitsAndText(t *testing.T) {
	skill := parsed(t, fee)
	assert.Equal(t, `{"memo":{"type":"string"},"amount":{"type":"number","default":90071992547409.90}}`, string(skill.Params))
	assert.Contains(t, string(skill.Plan), `"account":"007","day":"2027-01-31","country":"NO"`)
}

func TestASkillAsPeopleSaveIt(t *testing.T) {
	asJSON, err := core.Encode(parsed(t, fee))
	require.NoError(t, err)
	wide := []byte{0xff, 0xfe}
	for _, b := range []byte(fee) {
		wide = append(wide, b, 0)
	}
	for _, text := range []string{
		strings.ReplaceAll(fee, "\n", "\r\n"), "\ufeff" + fee, string(wide), "# Fees\n---\n" + fee + "\n---\n", strings.Replace(fee, "name", "Name", 1),
		string(asJSON), strings.Replace(string(asJSON), `"description":`, "\n\t\"description\":\t", 1),
	} {
		assert.Equal(t, parsed(t, fee), parsed(t, text), text)
	}
	assert.Equal(t, `😀 a/b \ud83d\ude00`, parsed(t, `{"name": "a", "description": "\ud83d\ude00 a\/b \\ud83d\\ude00"}`).Description)
}

func TestABrokenSkillNamesItsLine(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{fee, "", "it is empty"},
		{fee, "- a", "line 1: a skill is a mapping"},
		{"name: fee", "name: Fee Skill", "line 1: name: is required"},
		{"description", "summary", `line 2: unknown key "summary"`},
		{"Post the fee.", "Post: the fee", "line 2: mapping values"},
		{"params:", "name: again\nparams:", "line 4: name is given twice"},
		{"params:", "version: 1.5\nparams:", "line 4: version must be a whole number"},
		{"[ledger.post_*]", "ledger.post_*", "line 3: tools must be a list"},
		{"[ledger.post_*]", `["*"]`, `line 3: tools: "*" must name its source`},
		{"[ledger.post_*]", "[ledger.get_*]", "line 10: plan: it calls ledger.post_entry, which is not among"},
		{"{type: string}", "string", `line 5: params: "memo" must be a schema`},
		{"{type: string}", "{type: text}", "line 5: params: "},
		{"{type: string}", "{type: string, default: 5}", "line 5: params: a default does not fit"},
		{"params.memo", "params.memo +", `line 9: plan: step "post"`},
		{`"{{ params.memo }}"`, "{{ params.memo }}", "line 11: a value that begins with {{ needs quotes"},
		{`"007"`, "007", "line 11: 007 could be a number or text"},
		{`"007"`, "&a x, again: *a", "line 11: aliases are not supported"},
		{`"007"`, "1, account: 2", `line 11: "account" is given twice`},
		{`"007"`, strings.Repeat("[", 100) + strings.Repeat("]", 100), "line 11: it is nested more than"},
		{"NO}\n", "NO}\n---\nname: second", "a file holds one skill"},
		{"Post the fee.", strings.Repeat("x", MaxBytes), "up to 512 KiB"},
	} {
		_, err := Parse([]byte(strings.Replace(fee, c.from, c.to, 1)))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestParamsAreCheckedAndFilled(t *testing.T) {
	params, err := CompileParams(parsed(t, fee).Params)
	require.NoError(t, err)
	filled, err := params.Fill([]byte(`{"memo": "rent"}`))
	require.NoError(t, err)
	assert.Equal(t, `{"amount":90071992547409.90,"memo":"rent"}`, string(filled))
	for given, want := range map[string]string{``: "memo", `{"memo": 1}`: "memo", `{"memo": "a", "amuont": 1}`: "amuont"} {
		_, err := params.Fill([]byte(given))
		assert.ErrorContains(t, err, want)
	}
}

func TestExportRoundTrips(t *testing.T) {
	pieces := []string{
		"a", " ", "\n", "\n\n", "\r\n", "\t", ": ", " #", "- ", "'", `"`, `\`, "007", "1.10", "1e3", "true", "no", "null", "~", "2027-01-31",
		"<<", "*", "&", "|", "---", "é", "发票", "😀", "\u0085", "\u2028", "\u200b", "\x7f", "\x1b", "\ufeff",
	}
	random := rand.New(rand.NewPCG(5, 6))
	text := func() (out string) {
		for range 1 + random.IntN(4) {
			out += pieces[random.IntN(len(pieces))]
		}
		return out
	}
	for range 1000 {
		skill := parsed(t, fee)
		skill.Instructions, skill.Phrasings = text(), []string{"post: the (fee|费用) #1"}
		skill.Params, _ = core.Encode(map[string]any{text(): map[string]any{"default": text()}})
		exported, err := Export(skill)
		require.NoError(t, err, "%#v", skill)
		again, err := Parse(exported)
		require.NoError(t, err, "%s", exported)
		require.Equal(t, skill, again, "%s", exported)
	}
}

package llm

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFunctionName(t *testing.T) {
	assert.Equal(t, "ledger__pay_invoice", FunctionName("ledger.pay_invoice"))
	assert.Equal(t, "my_files-2___read__all", FunctionName("my_files-2._read__all"))
	assert.Len(t, FunctionName("s."+strings.Repeat("x", 61)), 64)
	assert.NotContains(t, FunctionName("s."+strings.Repeat("x", 61)), "_h")
	assert.Regexp(t, `^ledger__v2_pay_h[0-9a-f]{16}$`, FunctionName("ledger.v2.pay"))

	imitation := strings.Replace(FunctionName("ledger.v2.pay"), "__", ".", 1)
	assert.NotEqual(t, FunctionName("ledger.v2.pay"), FunctionName(imitation))
}

func TestFunctionNamesAreValidAndDistinct(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func(parts ...string) (word string) {
		for range 1 + random.IntN(4) {
			word += parts[random.IntN(len(parts))]
		}
		return word
	}
	owners := map[string]string{}
	for range 20_000 {
		tool := word("a", "_", "-", "1") + "." + word("a", "_", ".", " ", "付", strings.Repeat("x", 30))
		name := FunctionName(tool)
		require.True(t, validName.MatchString(name) && safeNameStart.MatchString(name), name)
		if owner, taken := owners[name]; taken {
			require.Equal(t, owner, tool)
		}
		owners[name] = tool
	}
}

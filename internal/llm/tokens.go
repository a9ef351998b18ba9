package llm

import "countersign/internal/core"

// framingTokens covers what a chat template puts around a message, a call or a function.
const framingTokens = 8

// textTokens estimates from above, and never gives more than a token a byte. Prose runs at about four bytes a token,
// but several tokenizers take digits one by one, and a Chinese character of three bytes takes up to one and a half.
func textTokens[Text ~string | ~[]byte](text Text) int {
	sixths := 0
	for i := range len(text) {
		switch b := text[i]; {
		case b >= 'a' && b <= 'z' || b == ' ':
			sixths += 2
		case b >= 0x80:
			sixths += 3
		case b >= '0' && b <= '9' || b < ' ':
			sixths += 6
		default:
			sixths += 4
		}
	}
	return (sixths + 5) / 6
}

func messageTokens(message core.Message) int {
	// An extra is mostly ciphertext, which stands for far fewer tokens than it looks like.
	tokens := framingTokens + textTokens(message.Text) + textTokens(message.CallID) + len(message.Extra)/3
	for _, call := range message.Calls {
		tokens += framingTokens + textTokens(call.ID) + textTokens(call.Name) + textTokens(call.Arguments)
	}
	return tokens
}

func transcriptTokens(messages []core.Message) (tokens int) {
	for _, message := range messages {
		tokens += messageTokens(message)
	}
	return tokens
}

// fixedTokens counts the system prompt and the functions.
func fixedTokens(request Request) int {
	tokens := framingTokens + textTokens(request.System)
	for _, function := range request.Functions {
		tokens += framingTokens + textTokens(function.Name) + textTokens(function.Description) + textTokens(function.Parameters)
	}
	return tokens
}

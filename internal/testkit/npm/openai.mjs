// Holds a conversation through the official OpenAI client, as a chat application would: it keeps
// the transcript, and sends all of it with each message.
import OpenAI from "openai";

const { url, key, turns } = JSON.parse(process.argv[2]);
const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: key });
const results = [];
let messages = [];

async function ask(body, stream) {
  if (!stream) {
    return client.chat.completions.create(body);
  }
  return client.chat.completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion();
}

for (const { say, from, stream, extra } of turns) {
  // With from, the message takes the place of that one and of all after it.
  messages = [...messages.slice(0, from), { role: "user", content: say }];
  try {
    const { data: models } = await client.models.list();
    const { id: model } = await client.models.retrieve(models[0].id);
    const completion = await ask({ model, messages: [{ role: "system", content: "Be brief." }, ...messages], ...extra }, stream);
    const { message, finish_reason: finish } = completion.choices[0];
    messages.push({ role: "assistant", content: message.content });
    results.push({ text: message.content, finish, tokens: completion.usage.total_tokens });
  } catch (error) {
    if (!(error instanceof OpenAI.APIError)) throw error;
    results.push({ error: error.constructor.name, code: error.code, text: error.message });
  }
}
console.log(JSON.stringify(results));

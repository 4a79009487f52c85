// Never run, only compiled, against each version of the AI SDK.
import { generateText, type LanguageModel, type ModelMessage, streamText } from "ai";
import type { Session } from "turnlog";

export async function aiSdk(session: Session<"ai-sdk">, model: LanguageModel, history: ModelMessage[]) {
  await session.append(history);
  await session.appendResponse(await generateText({ model, ...(await session.prepare()).params }));
  await session.send(({ params }) => streamText({ model, ...params }).fullStream);
}

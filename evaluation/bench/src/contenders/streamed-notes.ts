// Gathers the tool calls of a stream from each vendor's raw events, for its SDK and the floor.
import type Anthropic from '@anthropic-ai/sdk';
import type { GenerateContentResponse } from '@google/genai';
import type OpenAI from 'openai';
import { noteOf } from '../work/tools.js';
import type { Protocol } from '../workload.js';
import type { Operation, Setup } from './contender.js';
import { geminiNotes } from './notes.js';

/** Takes the events of one stream in turn, and returns the notes of the calls that each completes. */
type NoteReader = (event: never) => string;

interface Gathered {
  readonly name: string | undefined;
  json: string;
}

const noteIn = ({ name, json }: Gathered): string => noteOf(name, JSON.parse(json));

export const noteReaders: Record<Protocol, () => NoteReader> = {
  'openai-chat'() {
    const calls: Gathered[] = [];
    return ({ choices: [choice] }: OpenAI.ChatCompletionChunk) => {
      for (const { index, function: piece } of choice?.delta.tool_calls ?? [])
        (calls[index] ??= { name: piece?.name, json: '' }).json += piece?.arguments ?? '';
      return choice?.finish_reason ? calls.map(noteIn).join('') : '';
    };
  },
  // The end of an item repeats its arguments, so there is nothing to gather.
  'openai-responses': () => (event: OpenAI.Responses.ResponseStreamEvent) =>
    event.type === 'response.output_item.done' && event.item.type === 'function_call'
      ? noteIn({ name: event.item.name, json: event.item.arguments })
      : '',
  anthropic() {
    let call: Gathered;
    return (event: Anthropic.RawMessageStreamEvent) => {
      if (event.type === 'content_block_delta' && event.delta.type === 'input_json_delta')
        call.json += event.delta.partial_json;
      else if (event.type === 'content_block_start' && event.content_block.type === 'tool_use')
        call = { name: event.content_block.name, json: '' };
      return event.type === 'content_block_stop' ? noteIn(call) : '';
    };
  },
  gemini: () => (chunk: GenerateContentResponse) => geminiNotes(chunk),
};

/** Reads the tool calls of the stream that an SDK opens. */
export function streamedNotes({ protocol }: Setup, open: () => Promise<AsyncIterable<unknown>>): Operation {
  return async (emit) => {
    const read = noteReaders[protocol]();
    for await (const event of await open()) emit(read(event as never));
  };
}

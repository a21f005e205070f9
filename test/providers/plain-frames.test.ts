import * as fc from 'fast-check';
import { AiError } from 'sluice-ai';
import { renderReply } from 'sluice-ai/testing';
import { expect, test } from 'vitest';
import { collect, PROTOCOLS, type ProtocolRow } from '../support/protocols.js';

/** Delta frames as vendors lay them out, with TEXT for the string. */
const LAYOUTS: Record<string, string[]> = {
  'openai-chat': [
    '{"id":"c","object":"chat.completion.chunk","created":17,"model":"m","choices":[{"index":0,"delta":{"content":TEXT},"logprobs":null,"finish_reason":null}],"usage":null,"obfuscation":"x"}',
    '{"choices":[{"delta":{"role":"assistant","content":TEXT,"reasoning":null},"finish_reason":null,"index":0}],"system_fingerprint":null,"id":"c"}',
    '{"id":"c","choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":TEXT}}]},"finish_reason":null}]}',
    '{"choices":[{"delta":{"tool_calls":[{"index":1,"function":{"arguments":TEXT}}],"role":"assistant"}}]}',
  ],
  'openai-responses': [
    '{"type":"response.output_text.delta","content_index":0,"delta":TEXT,"item_id":"i","logprobs":[],"output_index":0,"sequence_number":40}',
    '{"sequence_number":4,"type":"response.output_text.delta","item_id":"i","output_index":0,"content_index":0,"delta":TEXT,"obfuscation":"x"}',
    '{"type":"response.function_call_arguments.delta","delta":TEXT,"item_id":"i","output_index":0,"sequence_number":4}',
  ],
  anthropic: [
    '{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":TEXT}    }',
    '{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":TEXT}}',
    '{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":TEXT} }',
  ],
};

const SPLICES = [
  '"',
  '\\',
  '\\u12',
  '\\u00e9',
  '\t',
  ',',
  '}',
  '0',
  '1',
  ' ',
  '"error":"e",',
  '"content":"z",',
  '"delta":null,',
  '"output_index":1,',
  '"finish_reason":"length",',
];

/** A call's arguments come in two pieces, of which the first has four characters. */
const REPLIES = [{ text: ['ONCE', 'more'] }, { toolCalls: [{ id: 'c', name: 'f', arguments: 'ONCEmore' }] }];

/** The events, or the error's code, of a stream that has `frame` after its first delta. */
async function outcome(row: ProtocolRow, reply, frame: string) {
  const { headers, body } = renderReply(row.protocol, reply, { stream: true, model: 'm' });
  const wire = (body as string).replace(/ONCE.*\n\n/, (first) => `${first}data: ${frame}\n\n`);
  const provider = row.create({
    baseUrl: 'http://127.0.0.1:1/v1',
    model: 'm',
    fetch: async () => new Response(wire, { headers }),
  });
  return collect(provider.streamEvents('Hello')).catch((error: unknown) =>
    error instanceof AiError ? error.code : Promise.reject(error),
  );
}

test.each(PROTOCOLS.filter((row) => row.protocol in LAYOUTS))(
  '$protocol: a delta frame, sound or damaged, means the same whatever its spacing',
  async (row) => {
    const splice = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...SPLICES));
    const seen = { read: 0, refused: 0 };
    await fc.assert(
      fc.property(
        fc.constantFrom(...LAYOUTS[row.protocol]!),
        fc.constantFrom(...REPLIES),
        fc.string({ unit: 'binary', maxLength: 20 }),
        fc.array(splice, { maxLength: 2 }),
        async (layout, reply, text, splices) => {
          let frame = layout.replace('TEXT', () => JSON.stringify(text));
          for (const [at, cut, piece] of splices) {
            // Whole members go where a member can, and single characters anywhere.
            const place =
              piece.endsWith(',') && piece !== ','
                ? frame.lastIndexOf('{', at % frame.length) + 1
                : 1 + (at % (frame.length - 1));
            frame = frame.slice(0, place) + piece + frame.slice(place + (piece.length === 1 ? cut : 0));
          }
          const compact = await outcome(row, reply, frame);
          seen[typeof compact === 'string' ? 'refused' : 'read']++;
          expect(compact).toEqual(await outcome(row, reply, frame.replace('{', '{ ')));
        },
      ),
      { seed: 7, numRuns: 900 },
    );
    expect(Math.min(seen.read, seen.refused)).toBeGreaterThan(100);
  },
);

// A bare client: undici's `dispatch`, JSON and a split on newlines, with no checks or limits.
import { StringDecoder } from 'node:string_decoder';
import { endpoint } from '../../content.js';
import { codecs } from '../codecs.js';
import type { Operation, Setup } from '../contender.js';
import { noteReaders } from '../streamed-notes.js';
import { createPost, postForJson, type Post } from './post.js';

export function postToModel(setup: Setup): Post {
  const headers = { 'content-type': 'application/json', ...codecs[setup.protocol].headers };
  return createPost(setup, endpoint(setup.protocol, setup.workload), headers);
}

function bodyWith(setup: Setup, fields?: object): () => object {
  const body = codecs[setup.protocol].body(setup);
  return fields ? () => ({ ...body(), ...fields }) : body;
}

/** `fields` are added to the request's body. */
export function call(setup: Setup, fields?: object): Operation {
  const { gzip, toolCalls } = setup.workload;
  const codec = codecs[setup.protocol];
  const post = postToModel(setup);
  const body = bodyWith(setup, fields);
  return async (emit) => {
    const reply = await postForJson(post, body(), gzip);
    emit(toolCalls ? codec.notes(reply) : (codec.text(reply) ?? ''));
  };
}

export function stream(setup: Setup, fields?: object): Operation {
  const codec = codecs[setup.protocol];
  const post = postToModel(setup);
  const body = bodyWith(setup, { ...codec.streaming, ...fields });
  return (emit) => {
    const decoder = new StringDecoder();
    const read = setup.workload.toolCalls ? noteReaders[setup.protocol]() : codec.delta;
    let rest = '';
    return post(JSON.stringify(body()), (chunk) => {
      const lines = (rest + decoder.write(chunk)).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('data: {')) emit(read(JSON.parse(line.slice('data: '.length)) as never) ?? '');
      }
    });
  };
}

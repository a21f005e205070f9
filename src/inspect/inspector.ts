import type { InspectionEvent } from 'xstate';
import { integer, readOptions, shape } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { ignore } from '../runtime/isolate.js';
import { Recorder } from './recorder.js';
import { servePage, type PageServer } from './server.js';

/** The options of `createInspector`. */
export interface InspectorOptions {
  /** How many actors the timeline remembers, live ones included: 2,000 unless set. Counts cover them all. */
  readonly maxActors?: number | undefined;
}

/** The options of `listen`. */
export interface ListenOptions {
  /** A port on 127.0.0.1. A free one unless set. */
  readonly port?: number | undefined;
}

/** Records the actors of one or more registries, and shows them on a local page. */
export interface Inspector extends AsyncDisposable {
  /** Pass it to `createRegistry`. It records whether or not the page is being served. */
  readonly inspect: (event: InspectionEvent) => void;
  /** Serves the page, and gives its URL with a new token. The server does not keep the process alive. */
  listen(options?: ListenOptions): Promise<string>;
  /** Stops serving the page, and disconnects those who have it open. */
  close(): Promise<void>;
}

const inspectorOptions = shape({}, { maxActors: integer(1, 100_000) });
const listenOptions = shape({}, { port: integer(0, 65_535) });

/** Makes an inspector. Nothing listens until `listen` is called. */
export function createInspector(options?: InspectorOptions): Inspector {
  const { maxActors = 2000 } = readOptions(inspectorOptions, options, 'createInspector');
  const recorder = new Recorder(maxActors);
  let serving: Promise<PageServer> | undefined;
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    closing = serving?.then((server) => server.close(), ignore) ?? closing;
    serving = undefined;
    await closing;
  }

  return {
    inspect: (event) => recorder.record(event),
    async listen(where) {
      const { port = 0 } = readOptions(listenOptions, where, 'listen');
      if (serving) throw new AiError('conflict', 'The inspector is already listening. Close it first.');
      const attempt = (serving = servePage(recorder, port));
      try {
        return (await attempt).url;
      } catch (error) {
        if (serving === attempt) serving = undefined;
        throw error;
      }
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

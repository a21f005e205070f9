import { deadlineWithin, type Sink } from '../calls/dispatch.js';
import { OutputMeter, outputTooLarge } from '../calls/output-meter.js';
import type { ChatResult } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import type { Run } from './run.js';

/** One reply of an agent's model, within the bounds on its time and its text. A stream's events go to `output`. */
export const askModel = (
  { settings: { provider, maxOutputBytes, requestTimeoutMs }, scope }: Run,
  request: ModelRequest,
  output: Pick<Sink, 'event' | 'whenReady'> | undefined,
): Promise<ChatResult> =>
  new Promise((resolve, reject) => {
    const meter = new OutputMeter(maxOutputBytes);
    const bounded = { ...scope, deadlineAt: deadlineWithin(scope, requestTimeoutMs) };
    provider.dispatch(request, bounded, {
      event(event) {
        meter.countEvent(event);
        if (!meter.isOver) return output!.event(event);
        reject(outputTooLarge('unknown'));
        scope.parent.stopChildren('cancelled');
        return true;
      },
      whenReady: (resume) => output!.whenReady(resume),
      succeed(reply) {
        meter.countReply(reply);
        if (meter.isOver) reject(outputTooLarge('known'));
        else resolve(reply);
      },
      fail: reject,
    });
  });

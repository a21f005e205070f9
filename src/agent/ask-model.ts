import type { Scope, Sink } from '../calls/dispatch.js';
import { OutputMeter, outputTooLarge } from '../calls/output-meter.js';
import type { ChatResult } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import type { AgentSettings } from './settings.js';

/** One reply of an agent's model, within the bound on its text. A stream's events go to `output`. */
export const askModel = (
  { provider, maxOutputBytes }: AgentSettings,
  request: ModelRequest,
  scope: Scope,
  output: Pick<Sink, 'event' | 'whenReady'> | undefined,
): Promise<ChatResult> =>
  new Promise((resolve, reject) => {
    const meter = new OutputMeter(maxOutputBytes);
    provider.dispatch(request, scope, {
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

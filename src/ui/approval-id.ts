import { matching, type Check } from '../runtime/check.js';

/* An approval's id names its run and its call, so any replica can resume from it. It grants nothing. */

export const approvalId = (runId: string, callId: string): string => `${runId}:${callId}`;

const wellFormed = matching(
  /^[\w-]{1,128}:[\w-]{1,128}$/,
  'the id of an approval that this server asked for',
);

export const approvalTarget: Check<{ runId: string; id: string }> = (value) => {
  const [runId, id] = wellFormed(value).split(':') as [string, string];
  return { runId, id };
};

import { matching, record, shape, type Check } from './check.js';

/** On whose behalf work is done. */
export interface Principal {
  readonly tenant: string;
  readonly subject: string;
}

/** An opaque id that any store can hold as text. */
export const identifier = matching(/^[^\p{Cc}\p{Cs}]{1,256}$/u, 'a string of 1 to 256 printable characters');

const fields = shape({ tenant: identifier, subject: identifier });

/** Takes the two fields from whatever the host's authentication gave, such as its own user record. */
export const principal: Check<Principal> = (value) => {
  const { tenant, subject } = record(value);
  return Object.freeze(fields({ tenant, subject }));
};

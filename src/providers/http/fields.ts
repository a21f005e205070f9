import { isRecord } from '../../runtime/check.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { BadReply } from '../../transport/body.js';

/*
 * Reading a vendor's JSON. A field that is absent or null reads as empty. One of the wrong type makes the
 * reply malformed, because to skip it could pass off part of an answer as the whole.
 */

export const malformed = (problem: string): BadReply =>
  new BadReply('malformed_reply', `sent a reply that ${problem}`);

const NO_FIELDS: JsonObject = Object.freeze({});
const NO_ITEMS: readonly Json[] = Object.freeze([]);

export function textOf(value: Json | undefined): string {
  if (typeof value === 'string') return value;
  if (value == null) return '';
  throw malformed('has something else where text belongs');
}

export function objectOf(value: Json | undefined): Readonly<JsonObject> {
  if (isRecord(value)) return value;
  if (value == null) return NO_FIELDS;
  throw malformed('has something else where an object belongs');
}

export function itemsOf(value: Json | undefined): readonly Json[] {
  if (Array.isArray(value)) return value;
  if (value == null) return NO_ITEMS;
  throw malformed('has something else where an array belongs');
}

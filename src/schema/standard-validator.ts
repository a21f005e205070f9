import type { Json } from '../runtime/json.js';
import type { StandardSchema } from './schema.js';
import { rejection, type Verdict } from './verdict.js';

interface StandardResult {
  readonly value?: unknown;
  readonly issues?: readonly {
    readonly message: string;
    readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
  }[];
}

const toVerdict = ({ value, issues }: StandardResult): Verdict =>
  issues
    ? rejection(issues, ({ path = [], message }) => ({
        steps: Array.from(path, (step) => (typeof step === 'object' ? step.key : step)),
        message,
      }))
    : { ok: true, value };

/** Validates by a Standard Schema. What the host's own refinement or transform throws is passed on. */
export const standardValidator =
  (schema: StandardSchema) =>
  (value: Json): Verdict | Promise<Verdict> => {
    const result = schema['~standard'].validate(value) as StandardResult | PromiseLike<StandardResult>;
    return 'then' in result ? Promise.resolve(result).then(toVerdict) : toVerdict(result);
  };

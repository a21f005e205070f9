import { Invalid } from '../runtime/check.js';
import type { Json, JsonObject } from '../runtime/json.js';
import { ajvValidator } from './ajv-validator.js';
import type { Branch } from './branch.js';
import { byIdentity } from './keywords.js';
import { detach } from './wrap-root.js';

/** What a branch leaves unchecked, and only a finished value can be asked. */
const LEFT_TO_AJV = /^(format|multipleOf|not|if|oneOf|contains|dependent.*|unevaluated.*)$/;

type Test = (value: Json) => boolean;

/** For a normal schema, gives each branch's tests of a finished value. Most branches have none. */
export const finishedTestsIn = byIdentity((root: JsonObject): ((branch: Branch) => readonly Test[]) => {
  const compile = byIdentity((schema: JsonObject): Test[] => {
    const hasDeepMember = [schema.enum, [schema.const]]
      .flat()
      .some((member) => member && typeof member === 'object');
    if (!hasDeepMember && !Object.keys(schema).some((keyword) => LEFT_TO_AJV.test(keyword))) return [];
    try {
      const validate = ajvValidator(detach(schema, root));
      return [(value) => validate(value).ok];
    } catch (thrown) {
      // A Standard Schema may describe itself in words that Ajv refuses. Its own validator has the last say.
      if (thrown instanceof Invalid) return [];
      throw thrown;
    }
  });
  return byIdentity((branch: Branch) => branch.schemas.flatMap(compile));
});

import type { Capabilities } from '../model/capabilities.js';
import type { OutputFormat, RequestTool } from '../model/request.js';
import { Invalid, isRecord, string } from '../runtime/check.js';
import { JSON_LIMITS, type Json, type JsonObject } from '../runtime/json.js';
import { andThen } from '../runtime/maybe-async.js';
import type { CompiledSchema } from '../schema/compile.js';
import { OutputReader } from '../schema/output-reader.js';
import { oneOfNamed } from '../schema/union.js';
import type { Choice } from './output.js';

/** How a model is asked for typed output: by the vendor's JSON mode, by an instruction, or by output tools. */
export type OutputMode = 'native' | 'prompted' | 'tool';

/** One place in a reply where an output can be: its text, or the arguments of one output tool. */
export interface OutputSource {
  readonly reader: OutputReader;
  /** Tells which choice a value from the reader is, whole or in part, and takes off its label. */
  readonly select: <T>(value: T) => { readonly choice: Choice; readonly value: T } | undefined;
}

/** What an agent adds to each request to get its output, and where it looks for it. */
export interface OutputPlan {
  readonly choices: readonly Choice[];
  readonly instruction?: string;
  readonly format?: OutputFormat;
  readonly tools: readonly RequestTool[];
  readonly toolSources: ReadonlyMap<string, OutputSource>;
  readonly textSource?: OutputSource;
}

export const PLAIN_TEXT: OutputPlan = { choices: [], tools: [], toolSources: new Map() };

const sourceOf = (choice: Choice, native: boolean): OutputSource => ({
  reader: new OutputReader(choice.compiled, native, JSON_LIMITS),
  select: (value) => ({ choice, value }),
});

/** Several choices in one text are an object whose only field is named for the choice. */
function labelledSource(choices: readonly Choice[], native: boolean): OutputSource {
  const select = <T>(labelled: T): ReturnType<OutputSource['select']> & ({ value: T } | undefined) => {
    const [[name, value] = [], ...others] = isRecord(labelled as Json)
      ? Object.entries(labelled as JsonObject)
      : [];
    const choice = others.length === 0 ? choices.find((each) => each.name === name) : undefined;
    return choice && { choice, value: value as T };
  };
  const message = `must be an object with exactly one of the fields ${choices.map((each) => each.name).join(', ')}`;
  const compiled: CompiledSchema = {
    jsonSchema: oneOfNamed(
      choices.map(({ name, description, compiled }) => ({ name, description, schema: compiled.jsonSchema })),
    ),
    validate(labelled) {
      const chosen = select(labelled);
      if (!chosen) return { ok: false, issues: [{ path: '$', message }] };
      const { name, compiled } = chosen.choice;
      return andThen(compiled.validate(chosen.value), (verdict) =>
        verdict.ok ? { ok: true, value: { [name]: verdict.value } } : verdict,
      );
    },
  };
  return { reader: new OutputReader(compiled, native, JSON_LIMITS), select };
}

function toolPlan(choices: readonly Choice[]): OutputPlan {
  const toolSources = new Map<string, OutputSource>();
  const tools = choices.map((choice): RequestTool => {
    const name = `final_${choice.name}`;
    const source = sourceOf(choice, false);
    toolSources.set(name, source);
    return {
      name,
      description: choice.description ?? 'Gives the final answer, which ends the conversation.',
      schema: source.reader.requested,
    };
  });
  // In words, because the newest models refuse a forced tool choice.
  const instruction = `Give your final answer by calling ${[...toolSources.keys()].join(' or ')}, not as text.`;
  return { choices, instruction, tools, toolSources };
}

/** Many models cannot call tools while their text is held to a schema, so an agent with tools prefers `tool`. */
function bestMode({ jsonOutput, tools }: Capabilities, hasTools: boolean): OutputMode {
  if (jsonOutput && !hasTools) return 'native';
  return tools ? 'tool' : 'prompted';
}

interface Wishes {
  readonly mode: OutputMode | undefined;
  readonly template: (schema: JsonObject) => string;
  readonly hasTools: boolean;
}

export function planOutput(
  choices: readonly Choice[],
  capabilities: Capabilities,
  wishes: Wishes,
): OutputPlan {
  const { mode = bestMode(capabilities, wishes.hasTools), template, hasTools } = wishes;
  const needed = ({ native: 'jsonOutput', tool: 'tools', prompted: undefined } as const)[mode];
  if (needed && !capabilities[needed]) {
    throw new Invalid(
      `has the outputMode '${mode}', which needs a provider that declares ${needed}`,
      'unsupported',
    );
  }
  if (mode === 'tool') return toolPlan(choices);

  const native = mode === 'native';
  const [first] = choices;
  const textSource = choices.length === 1 ? sourceOf(first!, native) : labelledSource(choices, native);
  const schema = textSource.reader.requested;
  const purpose = choices.length === 1 ? first!.description : undefined;
  const plan = { ...PLAIN_TEXT, choices, textSource };
  if (native)
    return {
      ...plan,
      format: { type: 'json_schema', name: 'output', schema },
      ...(purpose && { instruction: purpose }),
    };

  const instruction = [purpose, string(template(structuredClone(schema)))].filter(Boolean).join('\n');
  // JSON mode keeps some models from calling tools, and OpenAI refuses it unless the prompt says "JSON".
  const jsonMode = !hasTools && /json/i.test(instruction);
  return { ...plan, instruction, ...(jsonMode && { format: { type: 'json_object' } }) };
}

import type { ModelRequest, ReasoningEffort, RequestTool } from '../../model/request.js';
import type { Inline } from '../http/codec.js';
import { unsupported } from '../http/encoding.js';
import { encodeContents } from './encode-contents.js';

const MODES = { auto: 'AUTO', none: 'NONE', required: 'ANY' };

const declaration = ({ name, description, schema }: RequestTool): object => ({
  name,
  description,
  parametersJsonSchema: schema,
});

function callingConfig({ tools, toolChoice, parallelToolCalls }: ModelRequest): object | undefined {
  if (parallelToolCalls === false && toolChoice !== 'none')
    throw unsupported('gemini', 'parallelToolCalls: false');
  if (typeof toolChoice === 'object') return { mode: 'ANY', allowedFunctionNames: [toolChoice.name] };
  // Strictness is a mode of the whole request: `VALIDATED` is `AUTO` with the schemas enforced, as `ANY` does.
  if ((toolChoice ?? 'auto') === 'auto' && tools?.some((tool) => tool.strict)) return { mode: 'VALIDATED' };
  return toolChoice && { mode: MODES[toolChoice] };
}

function thinkingConfig(effort: ReasoningEffort): object {
  if (effort === 'max') throw unsupported('gemini', "the reasoningEffort 'max'");
  return effort === 'none' ? { thinkingBudget: 0 } : { thinkingLevel: effort.toUpperCase() };
}

function generationConfig(request: ModelRequest): object | undefined {
  const { format, reasoningEffort } = request;
  const config = {
    temperature: request.temperature,
    topP: request.topP,
    maxOutputTokens: request.maxTokens,
    stopSequences: request.stop,
    responseMimeType: format && 'application/json',
    responseJsonSchema: format?.type === 'json_schema' ? format.schema : undefined,
    thinkingConfig: reasoningEffort && thinkingConfig(reasoningEffort),
  };
  return Object.values(config).some((value) => value !== undefined) ? config : undefined;
}

/** The body of a request, buffered or streamed: the path alone tells them apart. */
export function encodeRequest(model: string, request: ModelRequest, inline: Inline): object {
  const { system, contents } = encodeContents(model, request.messages, inline);
  const functionCallingConfig = callingConfig(request);
  return {
    contents,
    systemInstruction: system.length > 0 ? { parts: system } : undefined,
    tools: request.tools && [{ functionDeclarations: request.tools.map(declaration) }],
    toolConfig: functionCallingConfig && { functionCallingConfig },
    generationConfig: generationConfig(request),
  };
}

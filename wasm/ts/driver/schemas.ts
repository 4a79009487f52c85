// A tool's schema may be a validator such as Zod's. Serialising that would send the model its internals.
import { TurnlogError } from "../error.js";

/** Where the core looks for a schema, in a tool or in a provider's own declaration. */
const SCHEMA_KEYS = ["parameters", "inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema"];
/** Where a tool holds such declarations. */
const DECLARATION_KEYS = ["native", "function", "functionDeclarations", "function_declarations"];
const AI_SDK_SCHEMA = Symbol.for("vercel.ai.schema");

/** A copy of the tool, with the JSON Schema of each validator in its place. */
export function withJsonSchemas<T>(tool: T, remedy = "Pass a JSON Schema in its place"): T {
  if (Array.isArray(tool)) return tool.map((own) => withJsonSchemas(own)) as T;
  if (typeof tool !== "object" || tool === null) return tool;
  const copy: Record<string, any> = { ...tool };
  for (const key of DECLARATION_KEYS) if (copy[key]) copy[key] = withJsonSchemas(copy[key]);
  for (const key of SCHEMA_KEYS) {
    try {
      if (copy[key]) copy[key] = jsonSchema(copy[key]);
    } catch (cause) {
      const what = `\`${key}\` of ${copy.name ? `the tool ${JSON.stringify(copy.name)}` : "a tool"}`;
      const reason = cause instanceof Error ? cause.message : String(cause);
      const message = `${what} is a validator that gives no JSON Schema (${reason}). ${remedy}.`;
      throw new TurnlogError("invalid_argument", message, { cause });
    }
  }
  return copy as T;
}

function jsonSchema(schema: any): unknown {
  if (schema[AI_SDK_SCHEMA]) {
    if (typeof schema.jsonSchema?.then === "function") throw new TypeError("its schema is still a promise");
    return schema.jsonSchema;
  }
  const standard = schema["~standard"];
  // The AI SDK's `lazySchema` is a function that makes the schema.
  if (!standard) return typeof schema === "function" ? jsonSchema(schema()) : schema;
  if (!standard.jsonSchema) throw new TypeError("this version of its library cannot make one");
  return standard.jsonSchema.input({ target: "draft-07" });
}

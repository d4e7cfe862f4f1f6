// The pages are checked against the API's own description, which `npm run check` turns into types.
type Schemas = import("openapi").components["schemas"];
type Schema<Name extends keyof Schemas> = Schemas[Name];
type Children = import("preact").ComponentChildren;
type PageProps = { me?: Schema<"Me">; params: Record<string, string> };

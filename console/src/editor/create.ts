// Makes a function, and its route as `kaon deploy --route` would.

import { ApiError, asApiError, pathIn, request, withQuery } from "../api/client";
import type { KaonFunction } from "../api/objects";
import { toast } from "../ui";

const NAME = /^[a-z0-9_][a-z0-9_-]{0,62}$/;
const NAME_RULE = "Use up to 63 lower-case letters, digits, - and _, not starting with -.";

export interface Plan {
  name: string;
  namespace: string;
  runtime: string;
  /** Empty for none. */
  route: string;
  code: string;
}

/** Has the error stand at a field of the plan. */
function blame(field: keyof Plan): (thrown: unknown) => never {
  return (thrown) => {
    const { status, message } = asApiError(thrown);
    throw new ApiError(status, message, status === 409 || status === 422 ? field : undefined);
  };
}

function createRoute({ name, namespace, route }: Plan, dryRun: boolean): Promise<unknown> {
  return request("POST", withQuery(pathIn(namespace, "triggers"), { dryRun }), {
    metadata: { name, annotations: { "kaon/route-of": name } },
    spec: { type: "http", functions: [name], config: { prefix: route } },
  });
}

function createFunction(
  { name, namespace, runtime, code }: Plan,
  dryRun: boolean,
): Promise<KaonFunction> {
  return request("POST", withQuery(pathIn(namespace, "functions"), { dryRun }), {
    metadata: { name },
    spec: { runtime, source: { inline: code } },
  });
}

/** A rejection's `field` is a key of the plan, and then nothing has been made. */
export async function create(plan: Plan): Promise<KaonFunction> {
  for (const field of ["name", "namespace"] as const) {
    if (!NAME.test(plan[field])) throw new ApiError(422, NAME_RULE, field);
  }
  if (plan.code.trim() === "") throw new ApiError(422, "There is no code yet.");

  await createFunction(plan, true).catch(blame("name"));
  if (plan.route) await createRoute(plan, true).catch(blame("route"));
  const made = await createFunction(plan, false).catch(blame("name"));
  try {
    if (plan.route) await createRoute(plan, false);
  } catch (error) {
    toast(`The function was made, but not its route: ${asApiError(error).message}`, "bad");
  }
  return made;
}

// The code that a new function starts with, by the extension of its runtime's files.

const PYTHON = `def handler(event, context):
    name = event.query.get("name", "world")
    print("greeting", name)
    return {"hello": name}
`;

const JAVASCRIPT = `exports.handler = async (event, context) => {
  const name = event.query.name ?? "world";
  console.log("greeting", name);
  return { hello: name };
};
`;

const RUBY = `def handler(event, _context)
  name = event.query.fetch("name", "world")
  puts "greeting #{name}"
  { hello: name }
end
`;

const SHELL = `#!/bin/sh
# The request's body is on stdin. Stdout is the reply, and stderr the log.
set -eu

name=\${KAON_QUERY_name:-world}
printf 'greeting %s\\n' "$name" >&2
printf 'hello, %s\\n' "$name"
`;

const GO = `package hello

import "kaon"

func Handler(ctx *kaon.Context, event *kaon.Event) (any, error) {
	name := event.Query.Get("name")
	if name == "" {
		name = "world"
	}
	ctx.Logger.Println("greeting", name)
	return map[string]string{"hello": name}, nil
}
`;

const JAVA = `import java.util.Map;
import kaon.Context;
import kaon.Event;

class Main {
    public static Object handler(Event event, Context context) {
        String name = event.query().getOrDefault("name", "world");
        System.out.println("greeting " + name);
        return Map.of("hello", name);
    }
}
`;

const C = `#include <kaon.h>
#include <stdio.h>

void handler(const struct kaon_event *event, struct kaon_context *context)
{
    const char *name = kaon_get(event->query, "name", "world");
    printf("greeting %s\\n", name);
    kaon_add_header(context, "Content-Type", "application/json");
    kaon_printf(context, "{\\"hello\\":%s}", kaon_json_string(context, name));
}
`;

const STARTERS = new Map([
  [".py", PYTHON],
  [".js", JAVASCRIPT],
  [".rb", RUBY],
  [".sh", SHELL],
  [".go", GO],
  [".java", JAVA],
  [".c", C],
]);

/** Empty for a language of the user's own. */
export function starterFor(extension: string): string {
  return STARTERS.get(extension) ?? "";
}

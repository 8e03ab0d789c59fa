package hello

import "kaon"

// Handler answers each call.
func Handler(ctx *kaon.Context, event *kaon.Event) (any, error) {
	name := event.Query.Get("name")
	if name == "" {
		name = "world"
	}
	return map[string]string{"hello": name}, nil
}

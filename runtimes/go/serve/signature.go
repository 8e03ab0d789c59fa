// Calls a handler of the event style, whichever of the allowed signatures it has.

package serve

import (
	"context"
	"errors"
	"fmt"
	"kaon"
	"reflect"
)

var (
	errorType    = reflect.TypeOf((*error)(nil)).Elem()
	standardType = reflect.TypeOf((*context.Context)(nil)).Elem()
)

const usualSignature = "func(*kaon.Context, *kaon.Event) (any, error)"

type eventHandler = func(*kaon.Context, *kaon.Event) (any, error)

// An argument makes the value of one parameter.
type argument func(*kaon.Context, *kaon.Event) (any, error)

func asEventHandler(value any) (eventHandler, error) {
	if usual, is := value.(eventHandler); is && usual != nil {
		return usual, nil
	}
	function := reflect.ValueOf(value)
	if isForHTTP(value) {
		return nil, errors.New("is a handler for net/http: deploy it with --style http")
	}
	if function.Kind() != reflect.Func || function.IsNil() || !hasUsableResults(function.Type()) {
		return nil, fmt.Errorf("is a %T, and should be like %s", value, usualSignature)
	}

	arguments := make([]argument, function.Type().NumIn())
	for i := range arguments {
		parameter := function.Type().In(i)
		if arguments[i] = argumentFor(parameter); arguments[i] == nil {
			return nil, fmt.Errorf("takes a %v, and should be like %s", parameter, usualSignature)
		}
	}
	return func(ctx *kaon.Context, event *kaon.Event) (any, error) {
		return callWith(function, arguments, ctx, event)
	}, nil
}

func hasUsableResults(function reflect.Type) bool {
	count := function.NumOut()
	return !function.IsVariadic() && (count < 2 || count == 2 && function.Out(1) == errorType)
}

func argumentFor(parameter reflect.Type) argument {
	switch parameter {
	case reflect.TypeOf(&kaon.Context{}), standardType:
		return func(ctx *kaon.Context, _ *kaon.Event) (any, error) { return ctx, nil }
	case reflect.TypeOf(kaon.Context{}):
		return func(ctx *kaon.Context, _ *kaon.Event) (any, error) { return *ctx, nil }
	case reflect.TypeOf(&kaon.Event{}):
		return func(_ *kaon.Context, event *kaon.Event) (any, error) { return event, nil }
	case reflect.TypeOf(kaon.Event{}):
		return func(_ *kaon.Context, event *kaon.Event) (any, error) { return *event, nil }
	case reflect.TypeOf([]byte{}):
		return func(_ *kaon.Context, event *kaon.Event) (any, error) { return event.Body, nil }
	case reflect.TypeOf(""):
		return func(_ *kaon.Context, event *kaon.Event) (any, error) { return string(event.Body), nil }
	}
	switch kind := parameter.Kind(); {
	case kind == reflect.Interface && parameter.NumMethod() == 0:
		return func(_ *kaon.Context, event *kaon.Event) (any, error) { return event.Data() }
	case kind == reflect.Interface || kind == reflect.Func || kind == reflect.Chan:
		return nil
	}
	return func(_ *kaon.Context, event *kaon.Event) (any, error) {
		decoded := reflect.New(parameter)
		err := event.Decode(decoded.Interface())
		return decoded.Elem().Interface(), err
	}
}

func callWith(function reflect.Value, arguments []argument, ctx *kaon.Context, event *kaon.Event) (
	result any, err error,
) {
	values := make([]reflect.Value, len(arguments))
	for i, argument := range arguments {
		value, err := argument(ctx, event)
		if err != nil {
			return nil, err
		}
		if values[i] = reflect.ValueOf(value); value == nil {
			values[i] = reflect.Zero(function.Type().In(i))
		}
	}
	for _, returned := range function.Call(values) {
		if returned.Type() == errorType {
			err, _ = returned.Interface().(error)
		} else {
			result = returned.Interface()
		}
	}
	return result, err
}

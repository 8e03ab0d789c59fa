// Package fission adds the `fission` style: a handler for net/http, behind Fission's router.
package fission

import (
	"context"
	"kaon/serve"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// This runs before the initializers of the handler's package.
func init() {
	serve.AddStyle("fission", adapt)
	divertConnections(http.DefaultTransport.(*http.Transport))
}

func adapt(found serve.Handler) (http.Handler, error) {
	if handler, is := found.Value.(func(context.Context, http.ResponseWriter, *http.Request)); is {
		found.Value = func(w http.ResponseWriter, r *http.Request) { handler(r.Context(), w, r) }
	}
	handler, err := serve.AsHTTPHandler(found.Value)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		addHeaders(request.Header, request.RequestURI)
		handler.ServeHTTP(w, request)
	}), err
}

// addHeaders adds what Fission's router would have.
func addHeaders(headers http.Header, target string) {
	// Only a direct call, as from `fission fn test`, may bring variables of its own.
	isDirect := headers.Get("Kaon-Trigger") == ""
	for name := range headers {
		if !isDirect && strings.HasPrefix(name, "X-Fission-Params-") {
			delete(headers, name)
		}
	}
	variables, _ := url.ParseQuery(headers.Get("Kaon-Params"))
	for name, values := range variables {
		headers.Set("X-Fission-Params-"+name, strings.Map(blankControl, values[0]))
	}
	if whole := headers.Get("Kaon-Target"); whole != "" {
		target = whole
	}
	function := &serve.Order().Function
	headers.Set("X-Fission-Function-Uid", function.UID)
	headers.Set("X-Fission-Function-Name", function.Name)
	headers.Set("X-Fission-Function-Namespace", function.Namespace)
	headers.Set("X-Fission-Function-Resourceversion", strconv.Itoa(function.Revision))
	headers.Set("X-Fission-Full-Url", target)
	headers.Set("X-Fission-Request-Id", headers.Get("Kaon-Request-Id"))
	if host := headers.Get("X-Forwarded-Host"); host != "" && headers.Get("Forwarded") == "" {
		headers.Set("Forwarded", "host="+host+";")
	}
}

func blankControl(c rune) rune {
	if unicode.IsControl(c) {
		return ' '
	}
	return c
}

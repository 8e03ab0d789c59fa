// Leads connections to Fission's router to ours.

package fission

import (
	"bufio"
	"context"
	"fmt"
	"kaon/serve"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	openingTimeout = 30 * time.Second
	opening        = "POST /v1/routes HTTP/1.1\r\nhost: kaon\r\nauthorization: Bearer %s\r\n" +
		"kaon-function-prefix: /fission-function\r\ncontent-length: 0\r\n\r\n"
)

func isRouter(host string) bool {
	switch strings.ToLower(strings.TrimSuffix(host, ".")) {
	case "router.fission", "router.fission.svc", "router.fission.svc.cluster.local":
		return true
	}
	return false
}

// divertConnections also holds for the transport's clones. Go offers no lower place.
func divertConnections(transport *http.Transport) {
	dial, findProxy := transport.DialContext, transport.Proxy
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, port, _ := net.SplitHostPort(address); port == "80" && isRouter(host) {
			return dialRoutes(ctx)
		}
		return dial(ctx, network, address)
	}
	transport.Proxy = func(request *http.Request) (*url.URL, error) {
		if isRouter(request.URL.Hostname()) {
			return nil, nil
		}
		return findProxy(request)
	}
}

func dialRoutes(ctx context.Context) (net.Conn, error) {
	gateway := serve.Order().Call
	connection, err := new(net.Dialer).DialContext(ctx, "unix", gateway.Socket)
	if err != nil {
		return nil, err
	}
	if err := askForRoutes(connection, gateway.Token); err != nil {
		connection.Close()
		return nil, err
	}
	return connection, nil
}

func askForRoutes(connection net.Conn, token string) error {
	connection.SetDeadline(time.Now().Add(openingTimeout))
	if _, err := fmt.Fprintf(connection, opening, token); err != nil {
		return err
	}
	// The router says nothing more until it is asked, so the reader cannot take too much.
	answer, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		return err
	}
	if answer.StatusCode != http.StatusNoContent {
		return fmt.Errorf("the router refused the connection: %s", answer.Status)
	}
	return connection.SetDeadline(time.Time{})
}

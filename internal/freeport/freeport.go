// Package freeport finds loopback ports for servers that must be told a number before they listen.
package freeport

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// The range ends below the ephemeral ports, so no outgoing connection takes a port between its choice and its use.
// Temporal also keeps its members' ports in a smallint.
const first, last = 20000, 32767

// Pick returns n different ports on which nothing listens.
func Pick(ctx context.Context, n int) ([]int, error) {
	var ports []int
	for _, offset := range rand.Perm(last - first + 1) {
		if port := first + offset; Check(ctx, Address(port)) == nil {
			ports = append(ports, port)
		}
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("fewer than %d loopback ports are free between %d and %d", n, first, last)
}

// Check says why address cannot be listened on, if it cannot.
func Check(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Address is port on the loopback interface.
func Address(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}

// Command hookwell is the operator's command. With `hookwell up` it is also the whole gateway on one machine.
package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"github.com/hookwell/hookwell/internal/cli"
)

//go:generate go run -ldflags=-w . reference ../../docs

func main() {
	up := kong.DynamicCommand("up", "Run everything on this machine: PostgreSQL, Temporal, a receiver and a worker.", "", &upCommand{})
	os.Exit(cli.Main(context.Background(), os.Args[1:], up))
}

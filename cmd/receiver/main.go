// Command receiver verifies webhooks, commits them to the inbox and starts their workflows.
package main

import (
	"os"

	"github.com/hookwell/hookwell/internal/fleet"
)

func main() { os.Exit(fleet.Main(fleet.Receiver)) }

// Command worker runs events' workflows and their attempts. Start as many as you need.
package main

import (
	"os"

	"github.com/hookwell/hookwell/internal/fleet"
)

func main() { os.Exit(fleet.Main(fleet.Worker)) }

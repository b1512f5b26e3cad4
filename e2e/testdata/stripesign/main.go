// Command stripesign prints a Stripe-Signature for each file, made by Stripe's own library.
// It is a module of its own to keep that library out of Hookwell's.
//
//	stripesign SECRET FILE...
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/stripe/stripe-go/v85/webhook"
)

func main() {
	for _, path := range os.Args[2:] {
		body, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: os.Args[1]}).Header)
	}
}

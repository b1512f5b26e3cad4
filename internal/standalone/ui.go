package standalone

import (
	"context"
	"net"
	"strings"
	"time"

	ui "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
)

// startUI returns once Temporal's web interface is listening.
func startUI(ctx context.Context, options Options) (*ui.Server, error) {
	address := options.UIAddress.String()
	server := ui.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		TemporalGRPCAddress: options.Address.String(),
		Host:                address[:strings.LastIndexByte(address, ':')], // with the brackets of an IPv6 address
		Port:                int(options.UIAddress.Port()),
		EnableUI:            true,
		DefaultNamespace:    options.Namespace,
		DisableNewsFetch:    true,
		HideLogs:            true,
		// Over plain HTTP some browsers would withhold a Secure cookie, and no signal could be sent.
		CORS: uiconfig.CORS{CookieInsecure: true},
	}))
	go func() {
		if err := server.Start(); err != nil {
			options.Log.Error("Temporal's UI stopped", "error", err)
		}
	}()

	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return server, conn.Close()
		}
		select {
		case <-ctx.Done():
			server.Stop()
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

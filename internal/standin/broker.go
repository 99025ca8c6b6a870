package standin

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// StartBroker runs a NATS server in this process, on a free loopback port unless
// configure says otherwise. The caller shuts it down.
func StartBroker(configure ...func(*server.Options)) (*server.Server, error) {
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true}
	for _, apply := range configure {
		apply(options)
	}
	broker, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure the embedded broker: %w", err)
	}
	broker.Start()
	if !broker.ReadyForConnections(20 * time.Second) {
		broker.Shutdown()
		return nil, errors.New("the embedded broker did not start listening on loopback")
	}
	return broker, nil
}

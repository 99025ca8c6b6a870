package testbed

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// A Cluster is three brokers with JetStream that act as one.
type Cluster []*Broker

// StartCluster returns once the brokers have elected a leader that knows them all.
func StartCluster(t testing.TB, configure ...func(*server.Options)) Cluster {
	t.Helper()
	// JetStream wants a route even from the first node, which has nobody to name yet.
	peers := []*url.URL{{Scheme: "nats", Host: DeadEnd(t)}}
	var cluster Cluster
	for i := range 3 {
		port, routes := server.RANDOM_PORT, slices.Clone(peers)
		node := StartBroker(t, append([]func(*server.Options){JetStream(t), func(o *server.Options) {
			o.ServerName = fmt.Sprint("node-", i)
			o.Cluster = server.ClusterOpts{Name: "testbed", Host: "127.0.0.1", Port: port}
			o.Routes = routes
		}}, configure...)...)
		port = node.Server.ClusterAddr().Port
		peers = append(peers[:i], &url.URL{Scheme: "nats", Host: node.Server.ClusterAddr().String()})
		cluster = append(cluster, node)
	}
	Eventually(t, "the cluster has a leader", func() bool {
		for _, node := range cluster {
			if len(node.Server.JetStreamClusterPeers()) == len(cluster) {
				return true
			}
		}
		return false
	})
	return cluster
}

package testbed

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A Cluster is three nodes with JetStream that act as one.
type Cluster struct {
	Nodes []*Node
	api   jetstream.JetStream
}

// StartCluster returns once the nodes have elected a leader.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	// JetStream wants a route even from the first node, which has nobody to name yet.
	routes := []string{"nats://" + DeadEnd(t)}
	c := &Cluster{}
	for i := range 3 {
		name := fmt.Sprint("node-", i)
		node := StartNode(t, "--jetstream", "--store_dir="+t.TempDir(), "--name="+name,
			"--cluster_name=testbed", "--cluster=nats://127.0.0.1:-1", "--routes="+strings.Join(routes, ","))
		route := "nats://127.0.0.1:" + node.port("Listening for route connections")
		node.name = name
		node.args = append(node.args, "--cluster="+route)
		routes = append(routes[:i], route)
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		node.awaitHealth()
	}
	var err error
	c.api, err = jetstream.New(c.Nodes[0].Connect())
	Check(t, err)
	return c
}

// Leader waits until all three copies of a stream are current, and returns the node that leads it.
func (c *Cluster) Leader(stream string) *Node {
	var leader int
	Eventually(c.Nodes[0].t, stream+" has three current copies", func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		found, err := c.api.Stream(ctx, stream)
		if err != nil {
			return false
		}
		copies := found.CachedInfo().Cluster
		leader = slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.name == copies.Leader })
		return leader >= 0 && len(copies.Replicas) == 2 && copies.Replicas[0].Current && copies.Replicas[1].Current
	})
	return c.Nodes[leader]
}

package main

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"

	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/wire"
)

// clusterFlags say where init and restore keep a new archive's streams.
type clusterFlags struct {
	urls string
	ca   string
}

func (f *clusterFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.urls, "cluster", "", "keep the streams in this NATS cluster: "+
		"`URLS` such as nats://USER:PASSWORD@HOST:PORT, with commas between (FPM_CLUSTER)")
	flags.StringVar(&f.ca, "cluster-ca", "", "the PEM `FILE` of the authority behind the nodes' certificates")
}

// read returns nil if no cluster is named.
func (f *clusterFlags) read() (*host.Cluster, error) {
	urls := cmp.Or(f.urls, os.Getenv("FPM_CLUSTER"))
	if urls == "" {
		return nil, nil
	}
	if _, err := wire.ParseServers(urls); err != nil {
		return nil, err
	}
	ca, err := readCA(f.ca)
	if err != nil {
		return nil, err
	}
	return &host.Cluster{URLs: urls, CA: ca}, nil
}

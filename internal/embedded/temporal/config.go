package temporal

import (
	"net"
	"strconv"
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
	server "go.temporal.io/server/temporal"
)

const (
	loopback = "127.0.0.1"

	// These two are stored with the data, and can never change.
	clusterName   = "countersign"
	historyShards = 4
)

// ports holds each service's gRPC port.
type ports map[primitives.ServiceName]int

func freePorts() ports {
	free := ports{}
	for _, service := range server.DefaultServices {
		free[primitives.ServiceName(service)] = freeport.MustGetFreePort()
	}
	return free
}

func (p ports) address(service primitives.ServiceName) string {
	return net.JoinHostPort(loopback, strconv.Itoa(p[service]))
}

func (p ports) frontend() string { return p.address(primitives.FrontendService) }

// hosts replaces gossip, which would wait most of a minute for the ports of the last run.
func (p ports) hosts() map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service := range p {
		hosts[service] = static.SingleLocalHost(p.address(service))
	}
	return hosts
}

// staticConfig names no port for HTTP, metrics, profiling or gossip, so nothing listens for them.
func staticConfig(stores *stores, ports ports) *config.Config {
	services := map[string]config.Service{}
	for service, port := range ports {
		services[string(service)] = config.Service{RPC: config.RPC{BindOnIP: loopback, GRPCPort: port}}
	}
	return &config.Config{
		Services:     services,
		PublicClient: config.PublicClient{HostPort: ports.frontend()},
		Persistence: config.Persistence{
			NumHistoryShards: historyShards,
			DefaultStore:     mainSchema.name,
			VisibilityStore:  visibilitySchema.name,
			DataStores: map[string]config.DataStore{
				mainSchema.name:       {SQL: stores.main.config()},
				visibilitySchema.name: {SQL: stores.visibility.config()},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: ports.frontend()},
			},
		},
	}
}

// settings fits a server that was built for clusters to one process with one tenant.
func settings() dynamicconfig.StaticClient {
	const (
		unthrottled = 100_000
		taskWorkers = 32
	)
	return dynamicconfig.StaticClient{
		// It would report to Temporal's makers.
		dynamicconfig.EnableServerVersionCheck.Key(): false,

		dynamicconfig.EnableEagerWorkflowStart.Key():     true,
		dynamicconfig.EnableActivityEagerExecution.Key(): true,
		// No timer fires sooner than this after it was set.
		dynamicconfig.TimerProcessorMaxTimeShift.Key(): 100 * time.Millisecond,
		// With one partition, a task never waits in one while the pollers are in another.
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		// A backlog is served in turns by each task's namespace, not in order of arrival.
		dynamicconfig.MatchingEnableFairness.Key(): true,

		// The service limits its own callers.
		dynamicconfig.FrontendRPS.Key():                                  unthrottled,
		dynamicconfig.FrontendMaxNamespaceRPSPerInstance.Key():           unthrottled,
		dynamicconfig.FrontendPersistenceMaxQPS.Key():                    unthrottled,
		dynamicconfig.HistoryRPS.Key():                                   unthrottled,
		dynamicconfig.HistoryPersistenceMaxQPS.Key():                     unthrottled,
		dynamicconfig.MatchingRPS.Key():                                  unthrottled,
		dynamicconfig.MatchingPersistenceMaxQPS.Key():                    unthrottled,
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 100,
		dynamicconfig.TransferProcessorMaxPollRPS.Key():                  100,

		// Lists may lag by a second, and so a workflow that is over by then is written to them once, not twice.
		dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 1,
		dynamicconfig.VisibilityTaskBatchSize.Key():       1000,

		// Payloads are never stored outside, and no other host could take over from one that looks unhealthy.
		dynamicconfig.ExternalPayloadsEnabled.Key():                   false,
		dynamicconfig.PersistenceHealthSignalAggregationEnabled.Key(): false,
		dynamicconfig.HistoryHealthSignalMetricsEnabled.Key():         false,

		// The namespace is written before the server starts.
		dynamicconfig.NamespaceCacheRefreshInterval.Key(): time.Minute,

		// Memory stays flat however many workflows have run.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key():                        2048,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():                  taskWorkers,
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():               taskWorkers,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key():             taskWorkers,
		dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
		dynamicconfig.EnableParentClosePolicyWorker.Key():                       false,
	}
}

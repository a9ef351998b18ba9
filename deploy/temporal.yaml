# Temporal's dynamic configuration.
frontend.enableServerVersionCheck: [{value: false}] # It would report to Temporal's makers.
system.enableActivityEagerExecution: [{value: true}]
matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]
matching.enableFairness: [{value: true}] # A large run in one namespace holds up no other.

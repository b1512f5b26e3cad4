# Temporal's dynamic configuration, for one host and many short workflows.

# PostgreSQL's columns hold no more, whatever the API would allow.
limit.maxIDLength: [{value: 255}]
frontend.enableServerVersionCheck: [{value: false}]

matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]
history.timerProcessorMaxTimeShift: [{value: 20ms}]
# A replayed event starts again under the ID of a run that may have only just closed.
history.workflowIdReuseMinimalInterval: [{value: 0s}]

"""From a decoded request to the graph's outputs: routing, queueing, batching, running."""

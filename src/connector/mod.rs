//! Files and brokers, as sources and sinks.

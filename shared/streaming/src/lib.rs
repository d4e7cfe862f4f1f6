//! Hadoop Streaming's settings and protocol.

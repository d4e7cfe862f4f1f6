//! Reliable connections and one-sided operations, on a libibverbs that is loaded at run time.

//! File formats, scans, bucketed writes and the commit protocol.

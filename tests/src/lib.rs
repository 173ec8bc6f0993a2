//! SQL scripts and scenarios run through the real protocol.

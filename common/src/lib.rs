//! Errors with a SQLSTATE and a position, and Hive's types.

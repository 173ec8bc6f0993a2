//! Hive's casts, arithmetic, hashes and built-in functions.

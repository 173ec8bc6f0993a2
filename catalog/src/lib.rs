//! Databases, tables, partitions, files and statistics, kept in SQLite.

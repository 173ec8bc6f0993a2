//! Runs one statement: DDL, DML, queries and SET. Knows no wire protocol.

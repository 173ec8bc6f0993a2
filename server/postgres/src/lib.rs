//! The PostgreSQL wire protocol and result encoding.

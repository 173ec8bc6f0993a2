//! The joins, shuffles, spool and other operators that DataFusion lacks.

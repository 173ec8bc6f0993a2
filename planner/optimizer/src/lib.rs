//! Rewrites, join order, strategy choice, the physical plan and EXPLAIN.

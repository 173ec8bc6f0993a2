//! HiveQL text to syntax trees.

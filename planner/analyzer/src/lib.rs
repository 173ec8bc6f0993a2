//! Syntax trees to logical plans with Hive's types; decorrelation.

pub mod nodes;

//! What the nodes of a plan have done, by their ids.

use std::collections::HashMap;
use std::sync::Arc;

use skep_operators::{Figures, Metrics};
use skep_plan::physical::{Node, NodeId};

#[derive(Debug)]
pub struct Measurements(HashMap<NodeId, Arc<Metrics>>);

impl Measurements {
    /// For nodes that have yet to run.
    pub fn new<'a>(nodes: impl Iterator<Item = &'a Node>) -> Self {
        Self(nodes.map(|node| (node.id, Arc::new(Metrics::new(node.partitions)))).collect())
    }

    /// Nodes that an earlier plan has run go on showing what they did then.
    pub fn after(mut self, earlier: &Self) -> Self {
        for (id, metrics) in &mut self.0 {
            if let Some(known) = earlier.0.get(id) {
                *metrics = Arc::clone(known);
            }
        }
        self
    }

    /// The node is one of those for which they were made.
    pub fn of(&self, node: &Node) -> &Arc<Metrics> {
        self.of_id(node.id)
    }

    pub fn of_id(&self, node: NodeId) -> &Arc<Metrics> {
        &self.0[&node]
    }

    pub fn figures(&self) -> Vec<(NodeId, Figures)> {
        self.0.iter().map(|(id, metrics)| (*id, metrics.figures())).collect()
    }

    /// Takes the figures of one of the workers that run some nodes.
    pub fn report(&self, worker: usize, workers: usize, figures: Vec<(NodeId, Figures)>) {
        for (id, figures) in figures {
            if let Some(metrics) = self.0.get(&id) {
                metrics.report(worker, workers, figures);
            }
        }
    }
}

//! Fits a [`Node`] into DataFusion's `LogicalPlan`.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Schema};
use datafusion_common::{DFSchema, DFSchemaRef, Result};
use datafusion_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

use super::{Node, fresh_id};

#[derive(Debug)]
struct Planted {
    /// DataFusion needs to compare nodes; a node equals only itself.
    identity: u64,
    node: Node,
    inputs: Vec<LogicalPlan>,
    schema: DFSchemaRef,
}

impl Node {
    /// The plan for a node that has no input.
    pub fn leaf(self) -> Result<LogicalPlan> {
        self.over_all(Vec::new())
    }

    pub fn over(self, input: LogicalPlan) -> Result<LogicalPlan> {
        self.over_all(vec![input])
    }

    /// The node at the top of a plan, if it is one of ours.
    pub fn of(plan: &LogicalPlan) -> Option<&Node> {
        let LogicalPlan::Extension(extension) = plan else { return None };
        extension.node.as_any().downcast_ref::<Planted>().map(|planted| &planted.node)
    }

    pub fn over_all(self, inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(Planted::new(self, inputs)?) }))
    }

    fn fields(&self, input: &[FieldRef]) -> Vec<FieldRef> {
        match self {
            Node::Scan(scan) => scan.projection.iter().map(|&index| scan.columns[index].field.clone()).collect(),
            Node::Rows(rows) => rows.schema.fields().to_vec(),
            Node::Shared(shared) => shared.columns.iter().map(|(_, field)| field.clone()).collect(),
            Node::Expand(expand) => expand.fields.clone(),
            Node::Generate(generate) => [input, &generate.fields].concat(),
            Node::Distribute(_) | Node::Barrier(_) | Node::Invariant | Node::Finished(_) => input.to_vec(),
            Node::Recursion(recursion) => recursion.fields.clone(),
            Node::LastRound(round) => round.fields.clone(),
            Node::Script(script) => script.fields.clone(),
        }
    }

    /// The expressions over the node's input. A scan's filters are over its table, and are not among them.
    fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Node::Scan(_) | Node::Rows(_) | Node::Shared(_) | Node::Barrier(_) => Vec::new(),
            Node::Recursion(_) | Node::LastRound(_) | Node::Invariant | Node::Finished(_) => Vec::new(),
            Node::Expand(expand) => expand.projections.iter_mut().flatten().collect(),
            Node::Script(script) => script.inputs.iter_mut().collect(),
            Node::Generate(generate) => generate.sources.iter_mut().map(|source| &mut source.value).collect(),
            Node::Distribute(distribute) => {
                distribute.keys.iter_mut().chain(distribute.order.iter_mut().map(|key| &mut key.expr)).collect()
            }
        }
    }
}

impl Planted {
    fn new(node: Node, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let fields = node.fields(inputs.first().map_or(&[], |input| input.schema().fields()));
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields))?);
        Ok(Self { identity: fresh_id(), node, inputs, schema })
    }
}

impl UserDefinedLogicalNodeCore for Planted {
    fn name(&self) -> &str {
        match self.node {
            Node::Scan(_) => "Scan",
            Node::Rows(_) => "Rows",
            Node::Shared(_) => "Shared",
            Node::Expand(_) => "Expand",
            Node::Generate(_) => "Generate",
            Node::Distribute(_) => "Distribute",
            Node::Script(_) => "Script",
            Node::Barrier(_) => "Barrier",
            Node::Recursion(_) => "Recursion",
            Node::LastRound(_) => "LastRound",
            Node::Invariant => "Invariant",
            Node::Finished(_) => "Finished",
        }
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.node.clone().expressions_mut().into_iter().map(std::mem::take).collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.schema.field_names().join(", "))
    }

    fn with_exprs_and_inputs(&self, expressions: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let mut node = self.node.clone();
        for (slot, expression) in node.expressions_mut().into_iter().zip(expressions) {
            *slot = expression;
        }
        Self::new(node, inputs)
    }
}

impl PartialEq for Planted {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Planted {}

impl PartialOrd for Planted {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.identity.partial_cmp(&other.identity)
    }
}

impl Hash for Planted {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

//! Rewrites, join order and the choice of strategies.
//!
//! [`plan`] takes a statement through two stages: `rewrite` narrows the logical plans and orders their joins by the
//! sizes that `estimate` derives; and `physical` picks a strategy for each join and GROUP BY, places every shuffle and
//! sort, and notes its reasons. It builds no operator. While the plan runs, `feedback` corrects its estimates.

mod estimate;
mod feedback;
mod physical;
mod rewrite;
mod sources;
mod text;
mod tree;
mod unfinished;
pub mod views;

use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use skep_common::Result;
use skep_conf::PlannerSettings;
use skep_formats::StorageContext;
use skep_functions::FunctionContext;
use skep_plan::physical::{Capacity, PhysicalPlan};
use skep_tables::{ReadView, WorkerNeed, WriteTarget};

pub use feedback::{Draft, LessonBook, Observation, Observed, Progress};

/// What planning may consult.
pub struct Environment<'a> {
    pub context: &'a FunctionContext,
    pub view: &'a ReadView,
    pub storage: &'a Arc<StorageContext>,
    pub server: Capacity,
    pub workers: Workers,
    /// `None` if the statement is to keep its first plan, and neither learn nor recall anything.
    pub lessons: Option<&'a LessonBook>,
}

pub enum Workers {
    /// The server has no cluster.
    None,
    /// With the reason.
    Unavailable(String),
    Available {
        count: usize,
        each: Capacity,
        hindrance: Hindrance,
    },
}

/// Asks the workers, and says why one of them cannot reach what is needed.
pub type Hindrance = Box<dyn Fn(&[WorkerNeed]) -> Option<String> + Send + Sync>;

impl Workers {
    fn hindrance(&self, needs: &[WorkerNeed]) -> Option<String> {
        match self {
            Self::Available { hindrance, .. } if !needs.is_empty() => hindrance(needs),
            _ => None,
        }
    }
}

impl Environment<'_> {
    fn settings(&self) -> &PlannerSettings {
        &self.context.settings.planner
    }
}

/// One output of a statement: rows for the client, or for a table.
#[derive(Clone)]
pub struct Goal {
    pub rows: LogicalPlan,
    /// If set, the rows are written there, and the plan gives a description of the files.
    pub target: Option<Arc<WriteTarget>>,
}

/// Plans a statement. This reads directories and footers, so it blocks.
///
/// It also gives the plan's draft, if running it may teach a better one.
pub fn plan(goals: Vec<Goal>, environment: &Environment) -> Result<(PhysicalPlan, Option<Draft>)> {
    environment.context.cancel.during(|| {
        let (plans, targets): (Vec<_>, Vec<_>) = goals.into_iter().map(|goal| (goal.rows, goal.target)).unzip();
        let (plans, sources) = rewrite::rewrite(plans, environment)?;
        let (plan, trail) = physical::plan_statement(&plans, targets.clone(), &sources, environment)?;
        Ok((plan, Draft::new(plans, targets, sources, trail, environment)))
    })
}

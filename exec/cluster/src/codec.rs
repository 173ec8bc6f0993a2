//! Writes a stage on the coordinator, and makes a task of it on a worker.

use std::sync::Arc;

use datafusion_common::{Result, internal_datafusion_err, internal_err};
use datafusion_distributed::{DistributedTaskContext, WorkUnitFeed, WorkUnitFeedProto};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::{Deserialize, Serialize};
use skep_operators::Step;

use crate::control::{ControlStage, NEWS_SCHEMA, StatementSettings};
use crate::failure::for_sending;
use crate::stage::SentStage;
use crate::worker::{Host, Leaseholder, Served};

#[derive(Debug)]
pub(crate) enum Codec {
    Coordinator,
    Worker(Arc<Host>),
}

/// It is written from a borrowed stage, and read as an owned one.
#[derive(Serialize, Deserialize)]
enum Encoded<S> {
    Control { settings: Arc<StatementSettings>, feed: Vec<u8> },
    Stage(S),
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let operator = node.downcast_ref::<Step>().map(Step::operator);
        let encoded = if let Some(stage) = operator.and_then(|it| it.downcast_ref::<SentStage>()) {
            Encoded::Stage(stage)
        } else if let Some(ControlStage { settings, orders }) = operator.and_then(|it| it.downcast_ref()) {
            Encoded::Control { settings: Arc::clone(settings), feed: orders.to_proto().id }
        } else {
            return internal_err!("{} is not a stage", node.name());
        };
        *bytes = postcard::to_allocvec(&encoded).map_err(|cause| internal_datafusion_err!("{cause}"))?;
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        boundaries: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let encoded = postcard::from_bytes(bytes).map_err(|cause| internal_datafusion_err!("{cause}"))?;
        let place = context.session_config().get_extension::<DistributedTaskContext>();
        let worker = place.map_or(0, |place| place.task_index);
        match (encoded, self) {
            (Encoded::Control { settings, feed }, _) => {
                let stage =
                    ControlStage { settings, orders: WorkUnitFeed::from_proto(WorkUnitFeedProto { id: feed })? };
                let operator = match self {
                    // The library passes a node that has a feed through its codec once before it sends it.
                    Self::Coordinator => Arc::new(stage) as _,
                    Self::Worker(host) => Arc::new(Leaseholder { host: Arc::clone(host), stage, worker }) as _,
                };
                Ok(Step::new("Control", operator, Vec::new(), Arc::clone(&NEWS_SCHEMA), 1))
            }
            (Encoded::Stage(stage), Self::Worker(host)) => {
                Served::accept(host, stage, boundaries.to_vec(), worker).map_err(for_sending)
            }
            (Encoded::Stage(_), Self::Coordinator) => internal_err!("only a worker takes stages"),
        }
    }
}

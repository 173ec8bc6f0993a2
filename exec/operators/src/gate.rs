//! Lets the server hold a running query back, between batches.

use datafusion_execution::TaskContext;
use tokio::sync::watch;

/// Holds whether it is closed, which at first it is not. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    /// That of a query's context.
    pub fn of(context: &TaskContext) -> Self {
        context.session_config().get_extension::<Self>().map_or_else(Self::default, |gate| Self::clone(&gate))
    }

    pub fn close(&self) {
        self.0.send_replace(true);
    }

    pub fn open(&self) {
        self.0.send_replace(false);
    }

    pub(crate) async fn pass(&self) {
        if *self.0.borrow() {
            // It fails only if the sender is gone, and that is here.
            drop(self.0.subscribe().wait_for(|is_closed| !is_closed).await);
        }
    }
}

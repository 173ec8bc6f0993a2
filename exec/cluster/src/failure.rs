//! Errors on their way between processes. One that no worker raised means that the worker was lost.

use std::error::Error as StdError;

use datafusion_common::DataFusionError;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_common::{Error, SqlState};
use url::Url;

/// An error travels in HTTP trailers, whose size is limited.
const MOST_TEXT_BYTES: usize = 1500;

const CAUSE: &str = "The cause was: ";
const ORIGIN: &str = "It was met on the worker ";

#[derive(Serialize, Deserialize)]
struct Raised {
    state: SqlState,
    message: String,
    detail: Option<String>,
    hint: Option<String>,
}

/// In a form that datafusion-distributed passes on unchanged.
pub(crate) fn for_sending(error: Error) -> DataFusionError {
    let cut = |text: &str| text[..text.floor_char_boundary(MOST_TEXT_BYTES)].to_owned();
    let (detail, hint) = (error.detail().map(cut), error.hint().map(cut));
    let raised = Raised { state: error.state(), message: cut(error.message()), detail, hint };
    DataFusionError::Execution(serde_json::to_string(&raised).expect("an error is plain data"))
}

/// What went wrong in an exchange with this worker.
pub(crate) fn received(error: DataFusionError, worker: &Url) -> DataFusionError {
    let raised = match error.find_root() {
        DataFusionError::Execution(text) => serde_json::from_str(text).ok(),
        _ => None,
    };
    let error = match raised {
        Some(Raised { state, message, detail, hint }) => {
            let detail = with_origin(detail, state, worker);
            detail.into_iter().fold(Error::new(state, message), Error::with_detail).with_optional_hint(hint)
        }
        None => lost(worker, &cause_of(&error)),
    };
    DataFusionError::External(error.boxed())
}

/// A broken connection may be one machine's trouble alone. The first worker to pass an error on is the one that met it.
fn with_origin(detail: Option<String>, state: SqlState, worker: &Url) -> Option<String> {
    let is_known = detail.as_ref().is_some_and(|detail| detail.contains(ORIGIN));
    if is_known || ![SqlState::CONNECTION_FAILURE, SqlState::IO_ERROR].contains(&state) {
        return detail;
    }
    let before = detail.map(|detail| format!("{}. ", detail.trim_end_matches('.')));
    Some(format!("{}{ORIGIN}{}.", before.unwrap_or_default(), name_of(worker)))
}

pub(crate) fn lost(worker: &Url, cause: &str) -> Error {
    Error::new(SqlState::CONNECTION_FAILURE, format!("lost the worker {}", name_of(worker)))
        .with_detail(format!("{CAUSE}{cause}."))
        .with_hint("Run the statement again. It will use the other workers.")
}

/// What [`lost`] was given.
pub(crate) fn cause_of_loss(error: &Error) -> String {
    let cause = error.detail().and_then(|detail| detail.strip_prefix(CAUSE)?.strip_suffix('.'));
    cause.unwrap_or(error.message()).to_owned()
}

pub(crate) fn is_loss_of(error: &Error, worker: &Url) -> bool {
    error.state() == SqlState::CONNECTION_FAILURE && error.message() == lost(worker, "").message()
}

pub(crate) fn name_of(worker: &Url) -> &str {
    worker.as_str().trim_end_matches('/')
}

/// The innermost cause says the most, such as "Connection refused".
pub(crate) fn cause_of(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&cause| cause.source()).collect_vec();
    let text = |cause: &(dyn StdError + 'static)| match cause.downcast_ref::<tonic::Status>() {
        Some(status) => status.message().to_owned(),
        None => cause.to_string(),
    };
    let innermost = causes.last().map(|cause| text(*cause)).unwrap_or_default();
    // It is all that the streams are told when their connection is given up for want of an answer to a ping.
    if innermost.ends_with("broken pipe") {
        "it stopped answering, or the connection to it broke".into()
    } else {
        innermost
    }
}

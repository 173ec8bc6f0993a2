//! The read-only web page of queries and tables, `/metrics` and `/health`.
//!
//! Pages are HTML and one style sheet. They work without their one script, which their security policy pins by its hash.

mod format;
mod gate;
mod listener;
mod listing;
mod pages;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router, middleware};
use maud::Markup;
use skep_common::{Error, Result};
use skep_engine::Engine;

pub use crate::listener::{Web, WebOptions};

use crate::gate::{Gate, Visitor};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

fn router(gate: Arc<Gate>) -> Router {
    Router::new()
        .route("/", get(|Extension(visitor)| render(visitor, |visitor| Ok(Some(pages::queries::list(visitor))))))
        .route("/queries/{id}", get(query))
        .route("/tables", get(tables))
        .route("/tables/{id}", get(table))
        .route("/advice", get(|Extension(visitor)| render(visitor, |visitor| Ok(Some(pages::advice::list(visitor))))))
        .route("/metrics", get(metrics))
        .fallback(|Extension(visitor)| render(visitor, |_| Ok(None)))
        .layer(middleware::from_fn_with_state(Arc::clone(&gate), gate::log_in))
        .route("/health", get("ok\n"))
        .route("/style.css", get(([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"))))
        .layer(middleware::from_fn_with_state(Arc::clone(&gate), gate::protect))
        .with_state(Arc::clone(&gate.engine))
}

async fn query(Extension(visitor): Extension<Visitor>, id: Result<Path<u64>, PathRejection>) -> Response {
    render(visitor, |visitor| Ok(id.ok().and_then(|Path(id)| pages::queries::one(visitor, id)))).await
}

async fn table(Extension(visitor): Extension<Visitor>, id: Result<Path<i64>, PathRejection>) -> Response {
    render(visitor, |visitor| id.map_or(Ok(None), |Path(id)| pages::table::one(visitor, id))).await
}

async fn tables(Extension(visitor): Extension<Visitor>, Query(mut fields): Query<HashMap<String, String>>) -> Response {
    let filter = fields.remove("filter").unwrap_or_default();
    let page = fields.get("page").and_then(|page| page.parse().ok()).unwrap_or(1);
    render(visitor, move |visitor| pages::tables::list(visitor, &filter, page).map(Some)).await
}

/// A page may list files, so it is made on a thread that can block. `None` is one that is not there, or not for this user.
async fn render(visitor: Visitor, page: impl FnOnce(&Visitor) -> Result<Option<Markup>> + Send + 'static) -> Response {
    let rendered = tokio::task::spawn_blocking(move || match page(&visitor) {
        Ok(Some(page)) => page.into_response(),
        Ok(None) => (StatusCode::NOT_FOUND, pages::not_found(&visitor)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, pages::failure(&visitor, &error)).into_response(),
    });
    rendered.await.unwrap_or_else(|panic| failure(&Error::internal(panic)))
}

async fn metrics(State(engine): State<Arc<Engine>>) -> Response {
    engine
        .metrics_text()
        .map_or_else(|error| failure(&error), |text| ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

fn failure(error: &Error) -> Response {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response()
}

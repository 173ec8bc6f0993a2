//! Small charts, in SVG.

use itertools::Itertools;
use maud::{Markup, html};

use crate::format;

/// More values than this share bars, each as high as the greatest of its own.
const MOST_BARS: usize = 128;

/// A bar stands out if it is this many times the mean of the others.
const UNEVEN: f64 = 2.0;

/// A bar that is filled to `share`.
pub fn meter(share: f64) -> Markup {
    html! {
        svg.meter role="img" aria-label=(format::percent(share)) {
            rect.track width="100%" height="100%" {}
            rect width=(format!("{:.1}%", share.clamp(0.0, 1.0) * 100.0)) height="100%" {}
        }
    }
}

/// One bar for each value. `label` describes a value by its position.
pub fn bars(values: &[u64], label: impl Fn(usize, u64) -> String) -> Markup {
    let (greatest, sum) = (values.iter().max().copied().unwrap_or(0).max(1), values.iter().sum::<u64>());
    let stands_out = |value: u64| value as f64 * (values.len() - 1) as f64 > UNEVEN * (sum - value) as f64;
    let numbered = values.iter().copied().enumerate().collect_vec();
    let groups = numbered.chunks(values.len().div_ceil(MOST_BARS).max(1));
    let shown = groups.filter_map(|group| group.iter().max_by_key(|(_, value)| value)).collect_vec();
    html! {
        svg.bars role="img" viewBox=(format!("0 0 {} 100", 10 * shown.len())) preserveAspectRatio="none" {
            @for (place, &&(position, value)) in shown.iter().enumerate() {
                @let height = (100.0 * value as f64 / greatest as f64).max(2.0).round();
                rect.hot[stands_out(value)] x=(10 * place) y=(100.0 - height) width="9" height=(height) {
                    title { (label(position, value)) }
                }
            }
        }
    }
}

/// The greatest value over the mean, which is 1 where all are equal.
pub fn imbalance(values: &[u64]) -> f64 {
    let (greatest, sum) = (values.iter().max().copied().unwrap_or(0), values.iter().sum::<u64>());
    if sum == 0 { 1.0 } else { greatest as f64 * values.len() as f64 / sum as f64 }
}

//! Percentiles and histograms. All keep each distinct value with its count, and the approximate ones merge neighbours.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::datatypes::Float64Type;
use itertools::Itertools;
use skep_common::{HiveType, Result, StructField};
use skep_values::nested::{elements, list_of, struct_of};

use super::accumulators::external;
use super::fold::{Digest, Fold, Rows, fold_call};
use super::sum::{as_double, load_doubles, save_doubles};
use crate::binding::Call;
use crate::registry::functions;
use crate::{Typed, cast};

functions! { Aggregate "Percentiles";
    /// The exact percentile, from 0 to 1, between the nearest values. An array of fractions gives an array.
    "percentile(number, fraction)", "percentile(y, array(0.5, 1))" => "[4.5,9.0]", |call| percentiles(call, usize::MAX, interpolated);
    /// `percentile_cont(fraction) WITHIN GROUP (ORDER BY number)`: the same as `percentile`.
    "percentile_cont(number, fraction)", "percentile_cont(0.5) WITHIN GROUP (ORDER BY y)" => "4.5", |call| percentiles(call, usize::MAX, interpolated);
    /// Like `percentile_cont`, but it gives one of the values: the next at or after that position.
    "percentile_disc(number, fraction)", "percentile_disc(0.5) WITHIN GROUP (ORDER BY y)" => "5.0",
        |call| percentiles(call, usize::MAX, |bins, fraction| value_at(bins, position(bins, fraction).ceil()));
    /// The percentile from a histogram of at most `bins` bins, 10,000 unless told.
    "percentile_approx(number, fraction[, bins])", "percentile_approx(y, 0.5)" => "4.0", |call| {
        let call = call.or(2, 10_000);
        let most_bins = bin_count(&call, 2)?;
        percentiles(call, most_bins, approximate)
    };
    /// A histogram of at most `bins` bins, each with its centre `x` and its height `y`.
    "histogram_numeric(number, bins)", "histogram_numeric(x, 2)[1]" => r#"{"x":7.0,"y":1.0}"#, |call| {
        let most_bins = bin_count(&call, 1)?;
        bind(call, HiveType::array(bin_type()), Distribution { most_bins, wanted: Wanted::Histogram })
    };
}

/// A value and how often it occurs.
type Bin = [f64; 2];

#[derive(Clone, Default)]
pub struct Bins {
    /// In order of value up to `tidy`, and then as they came.
    all: Vec<Bin>,
    tidy: usize,
    /// Values that are in no bin yet, as bits that sort as they do.
    recent: Vec<i64>,
    /// For the small whole numbers that are in no bin yet, how often each has come.
    tallies: Vec<u64>,
}

/// Turns the bits of a double into an integer with the same order, and back.
#[inline]
fn flipped(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

fn value_of(bits: i64) -> f64 {
    f64::from_bits(flipped(bits) as u64)
}

fn tallied(tallies: &[u64]) -> impl Iterator<Item = Bin> {
    tallies.iter().enumerate().filter(|(_, count)| **count > 0).map(|(value, count)| [value as f64, *count as f64])
}

impl Bins {
    fn untidied(&self) -> impl Iterator<Item = Bin> {
        let recent = self.recent.iter().map(|bits| [value_of(*bits), 1.0]);
        self.all.iter().copied().chain(tallied(&self.tallies)).chain(recent)
    }

    /// False if the value has no tally.
    #[inline]
    fn tally(&mut self, value: f64) -> bool {
        let whole = value as u32;
        let tally = self.tallies.get_mut(whole as usize).filter(|_| f64::from(whole).to_bits() == value.to_bits());
        tally.map(|tally| *tally += 1).is_some()
    }
}

#[derive(Clone)]
struct Distribution {
    most_bins: usize,
    wanted: Wanted,
}

#[derive(Clone)]
enum Wanted {
    Histogram,
    Percentiles { fractions: Vec<f64>, as_array: bool, descending: bool, find: fn(&[Bin], f64) -> f64 },
}

fn bin_type() -> HiveType {
    HiveType::Struct(["x", "y"].map(|name| StructField::new(name, HiveType::Double)).into())
}

fn bin_count(call: &Call, position: usize) -> Result<usize> {
    usize::try_from(call.constant_integer(position)?)
        .ok()
        .filter(|count| *count >= 2)
        .ok_or_else(|| call.invalid("there must be at least 2 bins"))
}

fn bind(mut call: Call, ty: HiveType, fold: Distribution) -> Result<Typed> {
    call.args.truncate(1);
    as_double(&mut call, 0)?;
    fold_call(call, ty, fold)
}

/// The second argument, which is one fraction or an array of them.
pub fn fractions(call: &Call) -> Result<Vec<f64>> {
    let as_array = matches!(call.ty(1), HiveType::Array(_));
    let doubles = HiveType::array(HiveType::Double);
    let written =
        if as_array { call.args[1].clone() } else { crate::call("array", vec![call.args[1].clone()], call.context)? };
    let fractions = cast(written, &doubles, call.context)?
        .constant()
        .ok_or_else(|| call.not_constant(1, "number or array"))?
        .to_array()?;
    let fractions =
        fractions.as_list::<i32>().value(0).as_primitive::<Float64Type>().iter().collect::<Option<Vec<_>>>();
    let fractions = fractions.filter(|fractions| fractions.iter().all(|fraction| (0.0..=1.0).contains(fraction)));
    fractions.ok_or_else(|| call.invalid("a fraction must be from 0 to 1"))
}

/// PostgreSQL's: the first value that has that share of the rows at or before it.
pub fn discrete_percentiles(call: Call) -> Result<Typed> {
    percentiles(call, usize::MAX, |bins, fraction| value_at(bins, (total(bins) * fraction).ceil().max(1.0) - 1.0))
}

fn percentiles(call: Call, most_bins: usize, find: fn(&[Bin], f64) -> f64) -> Result<Typed> {
    let (fractions, as_array) = (fractions(&call)?, matches!(call.ty(1), HiveType::Array(_)));
    let wanted = Wanted::Percentiles { fractions, as_array, descending: call.modifiers.descending, find };
    bind(
        call,
        if as_array { HiveType::array(HiveType::Double) } else { HiveType::Double },
        Distribution { most_bins, wanted },
    )
}

fn total(bins: &[Bin]) -> f64 {
    bins.iter().map(|[_, count]| count).sum()
}

/// Where a fraction falls among the rows, counting from 0.
fn position(bins: &[Bin], fraction: f64) -> f64 {
    (total(bins) - 1.0) * fraction
}

/// The first bin by which the count of rows has reached `rows`, and the count before it.
fn bin_reaching(bins: &[Bin], rows: f64) -> (usize, f64) {
    let mut before = 0.0;
    for (place, [_, count]) in bins.iter().enumerate() {
        if before + count >= rows || place + 1 == bins.len() {
            return (place, before);
        }
        before += count;
    }
    (0, 0.0)
}

fn value_at(bins: &[Bin], position: f64) -> f64 {
    bins[bin_reaching(bins, position + 1.0).0][0]
}

fn interpolated(bins: &[Bin], fraction: f64) -> f64 {
    let position = position(bins, fraction);
    let (lower, higher) = (value_at(bins, position.floor()), value_at(bins, position.ceil()));
    if lower == higher { lower } else { (position.ceil() - position) * lower + (position - position.floor()) * higher }
}

/// Each bin's rows are taken to be spread evenly back to the bin before.
fn approximate(bins: &[Bin], fraction: f64) -> f64 {
    let rows = total(bins) * fraction;
    match bin_reaching(bins, rows) {
        (0, _) => bins[0][0],
        (place, before) => {
            bins[place - 1][0] + (rows - before) * (bins[place][0] - bins[place - 1][0]) / bins[place][1]
        }
    }
}

impl Distribution {
    #[inline]
    fn tidy_if_due(&self, bins: &mut Bins) {
        if bins.all.len() + bins.recent.len() > 2 * bins.tidy + 1024 {
            self.tidy(bins);
            self.make_tallies(bins);
        }
    }

    /// Ages, counts and milliseconds need no sorting.
    fn make_tallies(&self, bins: &mut Bins) {
        const TALLIES_PER_BIN: usize = 16;
        let room = (TALLIES_PER_BIN * bins.all.len()).min(1 << 16) as f64;
        let small = bins.all.iter().map(|[value, _]| *value).filter(|value| (0.0..room).contains(value));
        let (count, greatest) =
            small.filter(|value| value.fract() == 0.0).fold((0, 0.0), |(count, _), it| (count + 1, it));
        if self.most_bins == usize::MAX && 2 * count > bins.all.len() {
            bins.tallies = vec![0; greatest as usize + 1];
        }
    }

    fn tidy(&self, Bins { all, tidy, recent, tallies }: &mut Bins) {
        all.extend(tallied(&std::mem::take(tallies)));
        recent.sort_unstable();
        all.extend(recent.drain(..).dedup_with_count().map(|(count, bits)| [value_of(bits), count as f64]));
        let join = |[value, count]: Bin, [next, more]: Bin| {
            [if value == next { value } else { (value * count + next * more) / (count + more) }, count + more]
        };
        all.sort_by(|left, right| left[0].total_cmp(&right[0]));
        *all = all
            .drain(..)
            .coalesce(|bin, next| if bin[0] == next[0] { Ok(join(bin, next)) } else { Err((bin, next)) })
            .collect();
        while all.len() > self.most_bins {
            // Each round joins the closest pairs: up to half of what is too many, so that the gaps are measured again.
            let mut allowed = (all.len() - self.most_bins).div_ceil(2);
            let mut gaps = all.windows(2).map(|pair| pair[1][0] - pair[0][0]).collect_vec();
            let widest = *gaps.select_nth_unstable_by(allowed - 1, f64::total_cmp).1;
            let mut is_close = |bin: Bin, next: Bin| {
                (next[0] - bin[0]).total_cmp(&widest).is_le()
                    && allowed.checked_sub(1).map(|left| allowed = left).is_some()
            };
            *all = all
                .drain(..)
                .coalesce(|bin, next| if is_close(bin, next) { Ok(join(bin, next)) } else { Err((bin, next)) })
                .collect();
        }
        *tidy = all.len();
    }
}

fn as_lists(states: &[Bins]) -> Result<ArrayRef> {
    let bins = states.iter().flat_map(Bins::untidied).collect_vec();
    let lengths = states.iter().map(|bins| Some(bins.untidied().count()).filter(|length| *length > 0));
    list_of(lengths, struct_of(&bin_type(), save_doubles(&bins), None, bins.len())?)
}

impl Fold for Distribution {
    type State = Bins;

    fn update(&self, states: &mut [Bins], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        let values = inputs[0].as_primitive::<Float64Type>();
        rows.each(states, values.nulls(), |bins, row| {
            if !bins.tally(values.value(row)) {
                bins.recent.push(flipped(values.value(row).to_bits() as i64));
                self.tidy_if_due(bins);
            }
        });
        Ok(())
    }

    fn combine(&self, bins: &mut Bins, later: &Bins) {
        bins.all.extend(later.untidied());
        self.tidy_if_due(bins);
    }

    fn finish(&self, states: &[Bins]) -> Result<ArrayRef> {
        let tidied = |bins: &Bins| {
            let mut bins = bins.clone();
            self.tidy(&mut bins);
            bins
        };
        let Wanted::Percentiles { fractions, as_array, descending, find } = &self.wanted else {
            return as_lists(&states.iter().map(tidied).collect_vec());
        };
        let found = |bins: &Bins| {
            let mut bins = tidied(bins);
            if *descending {
                bins.all.reverse();
            }
            (!bins.all.is_empty()).then(|| fractions.iter().map(|fraction| find(&bins.all, *fraction)).collect_vec())
        };
        if *as_array {
            crate::binding::ReturnType::collect(states.iter().map(found), &HiveType::Double)
        } else {
            Ok(Arc::new(states.iter().map(|bins| found(bins)?.pop()).collect::<Float64Array>()))
        }
    }

    fn save(&self, states: &[Bins]) -> Result<Vec<ArrayRef>> {
        Ok(vec![as_lists(states)?])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<Bins>> {
        let lists = skep_values::nested::compacted(columns[0].as_list())?;
        let bins = load_doubles(lists.values().as_struct().columns());
        Ok((0..lists.len())
            .map(|row| Bins { all: bins[elements(&lists, row).unwrap_or_default()].to_vec(), ..Bins::default() })
            .collect())
    }

    fn grows(&self) -> bool {
        self.most_bins == usize::MAX
    }

    fn digest(&self) -> Option<Box<dyn Digest>> {
        self.grows().then(|| Box::new(WantedBins::new(self.clone())) as _)
    }

    fn heap_bytes(bins: &Bins) -> usize {
        bins.all.capacity() * size_of::<Bin>() + (bins.recent.capacity() + bins.tallies.len()) * size_of::<u64>()
    }
}

/// Keeps only the bins at the positions of the percentiles. Each also takes the rows up to the next of them.
struct WantedBins {
    fold: Distribution,
    rows: f64,
    rows_seen: f64,
    /// Those that are yet to be reached, the first last.
    positions: Option<Vec<f64>>,
    kept: Vec<Bin>,
}

impl WantedBins {
    fn new(fold: Distribution) -> Self {
        Self { fold, rows: 0.0, rows_seen: 0.0, positions: None, kept: Vec::new() }
    }

    fn all_positions(&self) -> Vec<f64> {
        let Wanted::Percentiles { fractions, descending, .. } = &self.fold.wanted else { return Vec::new() };
        let last = self.rows - 1.0;
        let positions = fractions.iter().flat_map(|fraction| [(last * fraction).floor(), (last * fraction).ceil()]);
        let positions = positions.map(|position| if *descending { last - position } else { position });
        positions.sorted_by(|left, right| right.total_cmp(left)).collect()
    }
}

impl Digest for WantedBins {
    fn count(&mut self, entries: &[ArrayRef]) {
        self.rows += total(&load_doubles(entries));
    }

    fn add(&mut self, entries: &[ArrayRef]) {
        let mut positions = self.positions.take().unwrap_or_else(|| self.all_positions());
        for [value, count] in load_doubles(entries) {
            self.rows_seen += count;
            let wanted_before = positions.len();
            while positions.pop_if(|position| *position < self.rows_seen).is_some() {}
            match self.kept.last_mut() {
                Some([_, rows]) if positions.len() == wanted_before => *rows += count,
                _ => self.kept.push([value, count]),
            }
        }
        self.positions = Some(positions);
    }

    fn finish(self: Box<Self>) -> datafusion_common::Result<ArrayRef> {
        self.fold.finish(&[Bins { all: self.kept, ..Bins::default() }]).map_err(external)
    }
}

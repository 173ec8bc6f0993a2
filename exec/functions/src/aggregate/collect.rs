//! The aggregates that keep their values: as arrays, as a sketch, or to count phrases.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt64Array};
use arrow::datatypes::UInt64Type;
use arrow::row::{RowConverter, SortField};
use datafusion_expr::GroupsAccumulator;
use indexmap::IndexSet;
use skep_common::{HiveType, Result};
use skep_values::nested::{comparable_rows, elements, list_of};

use super::collected::{Collected, Repeats};
use super::fold::{Fold, Rows, fold_call};
use crate::binding::Call;
use crate::registry::functions;
use crate::{Typed, normalize_key};

functions! { Aggregate "Collections";
    /// The values that are not NULL, as an array.
    "collect_list(value)", "sort_array(collect_list(s))" => r#"["a","b","b"]"#, collect::<Vec<Value>>;
    /// The distinct values that are not NULL, as an array.
    "collect_set(value)", "sort_array(collect_set(s))" => r#"["a","b"]"#, |call| collect::<IndexSet<Value>>(by_key(call));
    /// The number of distinct values: exact below 4,096, and otherwise within about 2%.
    "approx_distinct(value)", "approx_distinct(x)" => "3", |call| fold_call(by_key(call), HiveType::BigInt, SmallestHashes);
    /// The `k` commonest runs of `n` words, in arrays of words or of sentences.
    "ngrams(words, n, k[, precision])", "ngrams(array(s), 1, 1)" => r#"[{"ngram":["b"],"estfrequency":2.0}]"#, super::ngrams::ngrams;
    /// The `k` commonest ways in which words fill the NULLs of `context`.
    "context_ngrams(words, context, k[, precision])", "context_ngrams(array('is', s), array('is', NULL), 1)"
        => r#"[{"ngram":["b"],"estfrequency":2.0}]"#, super::ngrams::context_ngrams;
}

/// A value of any type, in Arrow's row format.
type Value = Box<[u8]>;

/// A list or a set.
pub trait Collection: Clone + Default + Extend<Value> + FromIterator<Value> + Send + Sync + 'static {
    const REPEATS: Repeats;

    fn values(&self) -> impl ExactSizeIterator<Item = &Value>;
}

impl Collection for Vec<Value> {
    const REPEATS: Repeats = Repeats::Kept;

    fn values(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.iter()
    }
}

impl Collection for IndexSet<Value> {
    const REPEATS: Repeats = Repeats::Dropped;

    fn values(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.iter()
    }
}

/// For an aggregate that takes equal values as one.
fn by_key(mut call: Call) -> Call {
    call.args = call.args.into_iter().map(normalize_key).collect();
    call
}

fn collect<C: Collection>(mut call: Call) -> Result<Typed> {
    if *call.ty(0) == HiveType::Void {
        call.cast(0, &HiveType::String)?;
    }
    let element = call.ty(0).clone();
    let converter = Arc::new(RowConverter::new(vec![SortField::new(element.to_arrow())])?);
    fold_call(call, HiveType::array(element.clone()), Collect::<C> { element, converter, collection: PhantomData })
}

#[derive(Clone)]
struct Collect<C> {
    element: HiveType,
    converter: Arc<RowConverter>,
    collection: PhantomData<C>,
}

impl<C: Collection> Fold for Collect<C> {
    type State = C;

    fn update(&self, states: &mut [C], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        let values = self.converter.convert_columns(inputs)?;
        rows.each(states, inputs[0].nulls(), |collection, row| collection.extend([values.row(row).data().into()]));
        Ok(())
    }

    fn combine(&self, collection: &mut C, later: &C) {
        collection.extend(later.values().cloned());
    }

    fn finish(&self, states: &[C]) -> Result<ArrayRef> {
        let parser = self.converter.parser();
        let mut columns =
            self.converter.convert_rows(states.iter().flat_map(C::values).map(|value| parser.parse(value)))?;
        list_of(states.iter().map(|collection| Some(collection.values().len())), columns.remove(0))
    }

    fn save(&self, states: &[C]) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(states)?])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<C>> {
        let lists = skep_values::nested::compacted(columns[0].as_list())?;
        let values = self.converter.convert_columns(std::slice::from_ref(lists.values()))?;
        Ok((0..lists.len())
            .map(|row| elements(&lists, row).unwrap_or_default().map(|place| values.row(place).data().into()).collect())
            .collect())
    }

    fn for_groups(&self) -> Box<dyn GroupsAccumulator> {
        Box::new(Collected::new(&self.element, C::REPEATS))
    }

    fn grows(&self) -> bool {
        true
    }

    /// The first value stands for all.
    fn heap_bytes(collection: &C) -> usize {
        collection.values().next().map_or(0, |first| collection.values().len() * (first.len() + 3 * size_of::<Value>()))
    }
}

/// Keeps the smallest hashes. The more distinct values there are, the smaller the largest of those is.
#[derive(Clone)]
struct SmallestHashes;

impl SmallestHashes {
    const KEPT: usize = 4096;

    fn add(hashes: &mut BTreeSet<u64>, hash: u64) {
        if hashes.len() < Self::KEPT {
            hashes.insert(hash);
        } else if hashes.last() > Some(&hash) && hashes.insert(hash) {
            hashes.pop_last();
        }
    }
}

impl Fold for SmallestHashes {
    type State = BTreeSet<u64>;

    fn update(&self, states: &mut [Self::State], inputs: &[ArrayRef], rows: &Rows) -> Result<()> {
        let values = comparable_rows(&inputs[0])?;
        let hasher = foldhash::quality::FixedState::default();
        rows.each(states, inputs[0].logical_nulls().as_ref(), |hashes, row| {
            Self::add(hashes, hasher.hash_one(values.row(row).data()))
        });
        Ok(())
    }

    fn combine(&self, hashes: &mut Self::State, later: &Self::State) {
        for hash in later.iter() {
            Self::add(hashes, *hash);
        }
    }

    fn finish(&self, states: &[Self::State]) -> Result<ArrayRef> {
        let estimate = |hashes: &Self::State| match hashes.last() {
            Some(largest) if hashes.len() == Self::KEPT => {
                ((Self::KEPT - 1) as f64 * u64::MAX as f64 / *largest as f64) as i64
            }
            _ => hashes.len() as i64,
        };
        Ok(Arc::new(Int64Array::from_iter_values(states.iter().map(estimate))))
    }

    fn save(&self, states: &[Self::State]) -> Result<Vec<ArrayRef>> {
        let hashes = UInt64Array::from(states.iter().flatten().copied().collect::<Vec<_>>());
        Ok(vec![list_of(states.iter().map(|hashes| Some(hashes.len())), Arc::new(hashes))?])
    }

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<Self::State>> {
        let lists = columns[0].as_list();
        let hashes = lists.values().as_primitive::<UInt64Type>().values();
        Ok((0..lists.len())
            .map(|row| hashes[elements(lists, row).unwrap_or_default()].iter().copied().collect())
            .collect())
    }

    fn heap_bytes(hashes: &Self::State) -> usize {
        hashes.len() * 2 * size_of::<u64>()
    }
}

//! The JVMs that one statement has to itself.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use skep_common::{Error, Result, SqlState};
use skep_runtime::Cancel;
use skep_values::TimeZone;

use crate::jars::{LocalFile, localize};
use crate::machine::Machine;
use crate::message::{Action, Request};
use crate::pool::Seat;
use crate::waiting::{Check, TURN, wait_for};
use crate::{Behavior, Class, Description, Pool, Stream};

/// It takes no JVM until one is needed.
pub struct Lease {
    pool: Arc<Pool>,
    zone: String,
    seats: Mutex<Seats>,
    /// Each is looked at once, so that all of the statement sees one version of it.
    files: Mutex<HashMap<String, LocalFile>>,
    descriptions: Mutex<HashMap<Class, Result<Description>>>,
    next_id: AtomicUsize,
    has_ended: AtomicBool,
    interruption: Box<dyn Fn() -> Option<Error> + Send + Sync>,
}

#[derive(Default)]
struct Seats {
    /// The first is empty until the pool has a seat for it.
    all: Vec<Arc<Mutex<Option<Seat>>>>,
    /// A stream stays with its objects.
    by_stream: HashMap<Stream, usize>,
}

impl Lease {
    /// `interruption` says why the session's own thread must stop waiting. The token of a statement does not, once its
    /// rows are fetched by later requests.
    pub fn new(
        pool: &Arc<Pool>,
        zone: TimeZone,
        interruption: impl Fn() -> Option<Error> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            pool: Arc::clone(pool),
            zone: zone.to_string(),
            seats: Mutex::default(),
            files: Mutex::default(),
            descriptions: Mutex::default(),
            next_id: AtomicUsize::new(0),
            has_ended: AtomicBool::new(false),
            interruption: Box::new(interruption),
        })
    }

    pub fn describe(&self, class: &Class, cancel: &Cancel) -> Result<Description> {
        if let Some(known) = self.descriptions.lock().get(class) {
            return known.clone();
        }
        let description = self.with_machine(Stream::Main, cancel, |machine, check| {
            let mut request = Request::new(Action::Describe);
            self.write_class(class, &mut request, check)?;
            Description::read(&mut machine.ask(request, &class.name, check)?)
        });
        self.descriptions.lock().insert(class.clone(), description.clone());
        description
    }

    /// Whether the statement names a function that must see all of its rows, in order.
    pub fn has_stateful_function(&self) -> bool {
        self.descriptions.lock().values().flatten().any(|description| description.behavior == Behavior::Stateful)
    }

    /// The jars and files of the classes that the statement names. `None` if it names no class.
    pub fn resources(&self) -> Option<BTreeSet<String>> {
        let classes = self.descriptions.lock();
        (!classes.is_empty()).then(|| classes.keys().flat_map(|it| it.jars.iter().chain(&it.files)).cloned().collect())
    }

    /// Gives the JVMs back, and stops any call that a failure or a LIMIT has left running.
    pub fn end(&self) {
        self.has_ended.store(true, Relaxed);
        drop(std::mem::take(&mut *self.seats.lock()));
    }

    pub(crate) fn new_id(&self) -> usize {
        self.next_id.fetch_add(1, Relaxed)
    }

    pub(crate) fn with_machine<T>(
        &self,
        stream: Stream,
        cancel: &Cancel,
        work: impl FnOnce(&mut Machine, Check) -> Result<T>,
    ) -> Result<T> {
        let is_own_thread = tokio::task::try_id().is_none();
        let check = || {
            cancel.check()?;
            if self.has_ended.load(Relaxed) {
                return Err(Error::new(SqlState::QUERY_CANCELED, "the statement has ended"));
            }
            is_own_thread.then(&self.interruption).flatten().map_or(Ok(()), Err)
        };
        check()?;
        let place = self.place_of(stream);
        let mut place = wait_for(&check, || Ok(place.try_lock_for(TURN)))?;
        let seat = place.take().map_or_else(|| self.pool.wait_for_seat(&check), Ok)?;
        let seat = place.insert(seat);
        let outcome = work(seat.machine(&self.zone, &check)?, &check);
        seat.drop_if_unsound();
        outcome
    }

    /// Planning is over when the tasks begin, so the first of them takes over its JVM.
    fn place_of(&self, stream: Stream) -> Arc<Mutex<Option<Seat>>> {
        let mut seats = self.seats.lock();
        let Seats { all, by_stream } = &mut *seats;
        if all.is_empty() {
            all.push(Arc::default());
        }
        if stream == Stream::Main {
            return Arc::clone(&all[0]);
        }
        let streams = by_stream.len();
        let position = *by_stream.entry(stream).or_insert_with(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let spare = (streams >= all.len() && all.len() < cores).then(|| self.pool.spare_seat()).flatten();
            all.extend(spare.map(|seat| Arc::new(Mutex::new(Some(seat)))));
            streams % all.len()
        });
        Arc::clone(&all[position])
    }

    pub(crate) fn write_class(&self, class: &Class, request: &mut Request, check: Check) -> Result<()> {
        request.text(&class.name);
        request.count(class.jars.len());
        for jar in &class.jars {
            let LocalFile { path, version, .. } = self.local_file(jar, check)?;
            request.text(&path.to_string_lossy());
            request.text(&version);
        }
        Ok(())
    }

    pub(crate) fn local_file(&self, place: &str, check: Check) -> Result<LocalFile> {
        if let Some(known) = self.files.lock().get(place) {
            return Ok(known.clone());
        }
        let file = localize(place, &*self.pool.open, check)?;
        Ok(self.files.lock().entry(place.to_owned()).or_insert(file).clone())
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease").finish_non_exhaustive()
    }
}

//! The requests about one key. They run on the I/O threads.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{FutureExt, TryStreamExt};
use object_store::path::Path;
use object_store::{Attribute, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use skep_common::{Error, FileVersion, Result, SqlState};
use skep_runtime::Cancel;

use super::s3::empty_names::{with_placeholders, without_placeholders};
use crate::fetch::{Request, wait};
use crate::open_file::{OpenFile, RemoteFile};
use crate::url::Service;
use crate::{Entry, Kind, Listing, Place, is_hidden};

const PART_BYTES: u64 = 16 << 20;

/// S3's limit for one copy request.
const LARGEST_COPY: u64 = 5 << 30;

const LONGEST_COPY: Duration = Duration::from_secs(600);
const COPY_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Azure gives this attribute to a folder, which otherwise looks like an empty file.
const IS_FOLDER: &str = "hdi_isfolder";

/// A hidden name that no file has.
const PROBE: &str = ".skep-probe";

/// A key, which may stand for a file or a folder.
#[derive(Clone)]
pub(super) struct Object {
    client: Arc<dyn ObjectStore>,
    service: Service,
    key: Path,
    place: Place,
}

impl Object {
    pub fn new(client: Arc<dyn ObjectStore>, service: Service, key: &str, place: &Place) -> Result<Self> {
        Ok(Self { client, service, key: path_of(key)?, place: place.clone() })
    }

    pub async fn list(self, listing: Listing) -> Result<Vec<Entry>> {
        let mut entries = self.clone().keys_under().await?;
        if entries.is_empty() && !self.key.as_ref().is_empty() {
            let itself = |version| Entry { name: String::new(), version, link_target: None, is_regular: true };
            return Ok(self.version_if_a_file().await?.map(itself).into_iter().collect());
        }
        // Some tools mark a folder with an empty object beside it, which holds no rows in any format.
        let is_data = |entry: &Entry| entry.version.bytes > 0 && !entry.name.split('/').any(is_hidden);
        entries.retain(|entry| !is_marker(&entry.name) && (listing == Listing::Everything || is_data(entry)));
        Ok(entries)
    }

    /// Some services refuse to say that a key is missing. Then the listing of its parent tells.
    async fn version_if_a_file(self) -> Result<Option<FileVersion>> {
        let refusal = match self.clone().version().await {
            Err(error) if error.state() == SqlState::INSUFFICIENT_PRIVILEGE => error,
            outcome => return outcome,
        };
        match self.client.list_with_delimiter(self.key.parent().as_ref()).await {
            Ok(siblings) if siblings.objects.iter().all(|sibling| sibling.location != self.key) => Ok(None),
            _ => Err(refusal),
        }
    }

    /// Files and folder markers.
    async fn keys_under(self) -> Result<Vec<Entry>> {
        let found: Option<Vec<ObjectMeta>> = self.call("list", self.client.list(Some(&self.key)).try_collect()).await?;
        let entry = |meta| Entry {
            version: version_of(&meta),
            name: self.name_of(&meta.location),
            link_target: None,
            is_regular: true,
        };
        Ok(found.into_iter().flatten().map(entry).collect())
    }

    /// Removes the markers of this folder and those under it, if they hold nothing and `may_go` takes their names.
    pub fn remove_markers(&self, may_go: impl Fn(&str) -> bool) -> Result<()> {
        // The library cannot spell the markers of the other services.
        if self.service != Service::S3 {
            return Ok(());
        }
        let mut names: Vec<_> = wait(self.clone().keys_under())?.into_iter().map(|entry| entry.name).collect();
        names.sort_unstable();
        // What a folder holds comes straight after its marker.
        let mut next_kept: Option<String> = None;
        for name in names.into_iter().rev() {
            let is_empty = is_marker(&name) && !next_kept.as_ref().is_some_and(|kept| kept.starts_with(&name));
            if is_empty && may_go(name.trim_end_matches('/')) {
                self.child(&name)?.remove()?;
            } else {
                next_kept = Some(name);
            }
        }
        Ok(())
    }

    /// A commit deletes objects, which some keys may not though they may write. Deleting one that is not there tells.
    pub fn check_writable(&self) -> Result<()> {
        let probe = self.child(PROBE)?;
        let deletion = self.request("change", |client, _| async move { client.delete(&probe.key).await });
        deletion.map(drop).map_err(|error| error.with_hint("Writing needs keys that may both put and delete objects."))
    }

    fn child(&self, name: &str) -> Result<Self> {
        let key = without_placeholders(self.key.as_ref());
        let key = if key.is_empty() { name.to_owned() } else { format!("{key}/{name}") };
        Self::new(Arc::clone(&self.client), self.service, &key, &self.place.join(name))
    }

    pub fn children(&self) -> Result<Vec<(String, Kind)>> {
        let found = self.request("list", |client, key| async move { client.list_with_delimiter(Some(&key)).await })?;
        let Some(found) = found else { return Ok(Vec::new()) };
        let folders = found.common_prefixes.iter().map(|key| (key, Kind::Folder));
        let children = folders.chain(found.objects.iter().map(|meta| (&meta.location, Kind::File)));
        let named = children.map(|(key, kind)| (self.name_of(key), kind));
        Ok(named.filter(|(name, _)| !name.is_empty()).collect())
    }

    pub async fn version(self) -> Result<Option<FileVersion>> {
        Ok(self.head().await?.as_ref().map(version_of))
    }

    /// `None` unless it is a file.
    pub async fn head(self) -> Result<Option<ObjectMeta>> {
        let head = self.client.get_opts(&self.key, GetOptions { head: true, ..GetOptions::default() });
        let found = self.call("read", head).await?;
        let file = found.filter(|found| found.attributes.get(&Attribute::Metadata(IS_FOLDER.into())).is_none());
        Ok(file.map(|file| file.meta))
    }

    pub fn remove(&self) -> Result<()> {
        self.request("remove", |client, key| async move { client.delete(&key).await }).map(drop)
    }

    /// False if the server cannot make this copy itself.
    pub fn copy_within_bucket(&self, source: &Object, bytes: u64) -> Result<bool> {
        if !Arc::ptr_eq(&self.client, &source.client) || bytes > LARGEST_COPY {
            return Ok(false);
        }
        let from = source.key.clone();
        let copied = self.request("write", |client, key| async move { client.copy(&from, &key).await })?.is_some();
        if copied && self.service == Service::Azure && bytes > 0 {
            wait(self.clone().end_of_copy(bytes))?;
        }
        Ok(copied)
    }

    /// Azure may answer before it has made a copy, which is empty until then.
    async fn end_of_copy(self, bytes: u64) -> Result<()> {
        let start = Instant::now();
        while self.clone().version().await?.is_none_or(|version| version.bytes != bytes) {
            if start.elapsed() > LONGEST_COPY {
                let message = format!("could not write \"{}\": Azure did not finish the copy", self.place);
                return Err(Error::new(SqlState::IO_ERROR, message));
            }
            tokio::time::sleep(COPY_POLL_INTERVAL).await;
        }
        Ok(())
    }

    pub fn upload(&self, file: &OpenFile) -> Result<()> {
        let missing = || self.missing_bucket();
        if file.size() <= PART_BYTES {
            let contents = file.head(PART_BYTES)?.into();
            let put = self.request("write", |client, key| async move { client.put(&key, contents).await })?;
            return put.map(drop).ok_or_else(missing);
        }
        let begun = self.request("write", |client, key| async move { client.put_multipart(&key).await })?;
        let mut upload = begun.ok_or_else(missing)?;
        let sent = (0..file.size()).step_by(PART_BYTES as usize).try_for_each(|start| {
            let part = upload.put_part(file.read_range(start..file.size().min(start + PART_BYTES))?.into());
            self.request("write", |_, _| part)?.ok_or_else(missing)
        });
        let complete = sent.is_ok();
        let end = async move { if complete { upload.complete().await.map(drop) } else { upload.abort().await } };
        // The parts of an upload that is neither completed nor aborted take space for ever.
        let cancel = if complete { Cancel::current() } else { Cancel::default() };
        let ended = cancel.during(|| self.request("write", |_, _| end));
        sent.and(ended)?.ok_or_else(missing)
    }

    /// False if the key has other contents. The same ones are this call's own, from a try whose answer was lost.
    pub fn put_if_absent(&self, contents: Bytes) -> Result<bool> {
        let put = self.request("write", |client, key| async move {
            match client.put_opts(&key, contents.clone().into(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. }) => {}
                outcome => return outcome.map(|_| true),
            }
            match client.get(&key).await {
                Ok(found) => Ok(found.meta.size == contents.len() as u64 && found.bytes().await? == contents),
                // Another writer's request is still under way.
                Err(object_store::Error::NotFound { .. }) => Ok(false),
                Err(cause) => Err(cause),
            }
        })?;
        put.ok_or_else(|| self.missing_bucket())
    }

    fn missing_bucket(&self) -> Error {
        Error::new(SqlState::UNDEFINED_FILE, format!("the bucket of \"{}\" does not exist", self.place))
    }

    fn name_of(&self, key: &Path) -> String {
        without_placeholders(key.as_ref().strip_prefix(self.key.as_ref()).unwrap_or_default().trim_start_matches('/'))
    }

    /// Sends a request and waits for it.
    fn request<T, F>(
        &self,
        action: &'static str,
        start: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> Result<Option<T>>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let request = start(self.client.clone(), self.key.clone());
        let object = self.clone();
        wait(async move { object.call(action, request).await })
    }

    /// `None` if the object, or the version asked for, does not exist.
    async fn call<T>(&self, action: &str, request: impl Future<Output = object_store::Result<T>>) -> Result<Option<T>> {
        use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
        let (state, cause) = match request.await {
            Ok(answer) => return Ok(Some(answer)),
            Err(NotFound { .. } | Precondition { .. }) => return Ok(None),
            Err(cause @ (PermissionDenied { .. } | Unauthenticated { .. })) => {
                (SqlState::INSUFFICIENT_PRIVILEGE, cause)
            }
            // Azure deletes in batches, and the library has no kind of error for their parts.
            Err(cause) if cause.to_string().ends_with("(code: 403)") => (SqlState::INSUFFICIENT_PRIVILEGE, cause),
            Err(cause) => (SqlState::IO_ERROR, cause),
        };
        Err(Error::new(state, format!("could not {action} \"{}\"", self.place)).with_detail(cause.to_string()))
    }
}

/// An object for as long as it has this ETag.
pub(super) struct ObjectVersion {
    pub object: Object,
    pub tag: String,
}

impl RemoteFile for ObjectVersion {
    fn request(&self, range: Range<u64>) -> Request {
        let length = range.end - range.start;
        let if_match = (!self.tag.is_empty()).then(|| format!("\"{}\"", self.tag));
        let options = GetOptions { range: Some(range.into()), if_match, ..GetOptions::default() };
        let object = self.object.clone();
        let request = async move {
            let get = async { object.client.get_opts(&object.key, options).await?.bytes().await };
            Ok(object.call("read", get).await?.filter(|bytes| bytes.len() as u64 == length))
        };
        request.boxed()
    }
}

fn path_of(key: &str) -> Result<Path> {
    Path::parse(with_placeholders(key)).map_err(|cause| Error::new(SqlState::INVALID_NAME, cause.to_string()))
}

/// Whether a name under a folder is that of the object which marks it, or one of its subfolders.
fn is_marker(name: &str) -> bool {
    name.is_empty() || name.ends_with('/')
}

/// Servers quote an ETag in some answers and not in others.
fn version_of(meta: &ObjectMeta) -> FileVersion {
    let tag = meta.e_tag.as_deref().unwrap_or_default().trim_matches('"').to_owned();
    FileVersion { bytes: meta.size, tag, inode: None }
}

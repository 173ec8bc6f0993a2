//! The files that a worker may read and write. It has no catalog, and takes no coordinator's word for a path.

use std::path::Path;
use std::sync::Arc;

use skep_common::{Error, Result, SqlState};
use skep_conf::Settings;
use skep_files::{
    Access, FileSystems, OWN_FOLDER, OpenFile, PathRules, Place, is_staged_remotely, raise_open_file_limit,
};
use skep_operators::Resources;

use super::{RETIRED, STAGING, TEMPORARY};

pub struct WorkerFiles {
    rules: PathRules,
    pub(crate) file_systems: Arc<FileSystems>,
    /// New files wait in its spill folder until they are uploaded.
    pub(crate) resources: Resources,
    pub(super) has_java: bool,
}

impl WorkerFiles {
    pub fn new(access: Access, settings: &Settings, resources: Resources) -> Result<Self> {
        raise_open_file_limit();
        Ok(Self {
            rules: PathRules::new(None, access, &settings.server)?,
            file_systems: Arc::new(FileSystems::new(settings)),
            resources,
            has_java: settings.server.java_class_path.is_some(),
        })
    }

    /// For a table's file.
    pub(crate) fn check(&self, file: &Place) -> Result<()> {
        self.check_also_in(file, TEMPORARY).map_err(|error| match error.state() {
            SqlState::INSUFFICIENT_PRIVILEGE => {
                refusal(file, "Start the workers with --allow-path and a folder that holds it.")
            }
            _ => error,
        })
    }

    /// A file that is no table's, such as a jar.
    pub fn open_resource(&self, file: &Place) -> Result<OpenFile> {
        self.check(file)?;
        self.file_systems.open_current(file)
    }

    pub(crate) fn may_fall_back_on(&self, copy: &Path) -> bool {
        Place::of_path(copy).and_then(|copy| self.check_also_in(&copy, RETIRED)).is_ok()
    }

    pub(crate) fn check_staging(&self, folder: &Place) -> Result<()> {
        if is_staged_remotely(folder.name()) {
            // Names such as ".." must not lead out of an allowed prefix.
            return self.check(folder).and_then(|()| self.check(&Place::parse(folder.as_str())?));
        }
        let is_staging = Path::new(folder.parent().as_str()).ends_with(STAGING);
        if is_staging && self.check_also_in(folder, STAGING).is_ok() {
            return Ok(());
        }
        Err(refusal(folder, "Start the workers with --allow-path and the warehouse, or SET skep.cluster.writes=false."))
    }

    /// Besides what SQL may reach, allows one of the hidden folders of any warehouse that is allowed.
    fn check_also_in(&self, place: &Place, hidden: &str) -> Result<()> {
        let real = place.real()?;
        match real.as_str().split_once(&format!("/{hidden}/")) {
            Some((warehouse, rest)) if !rest.contains(OWN_FOLDER) => self.rules.check(&Place::new(warehouse)),
            _ => self.rules.check(&real),
        }
    }
}

fn refusal(place: &Place, way_out: &str) -> Error {
    Error::new(SqlState::INSUFFICIENT_PRIVILEGE, format!("a worker may not use the path \"{place}\""))
        .with_hint(way_out)
}

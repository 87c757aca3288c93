//! The job records of one output folder.
//!
//! A record carries checksums, so one that a crash or a full disk has damaged counts as absent. That
//! is also why it need not wait for the disk.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_report::{Artifacts, Curve, Draft, Samples, remove_if_present};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::task::CHECKPOINT;
use crate::{Error, Outcome};

/// The version of records and views.
pub(crate) const VERSION: u32 = 1;
const RECORD: &str = "record.json";
const OUTPUTS: &str = "outputs.json";
const FAILURE: &str = "failure.txt";

/// A finished job.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) title: String,
    pub(crate) parameters: serde_json::Value,
    pub(crate) metrics: Vec<(String, f64)>,
    pub(crate) notes: Vec<(String, String)>,
    pub(crate) provenance: Vec<(String, String)>,
    /// The checksum of its curves and samples, if it has any.
    outputs: Option<String>,
    /// The name and the length of each file that the job saved, such as its model.
    #[serde(default)]
    files: Vec<(String, u64)>,
}

/// A finished job's part of its record.
pub(crate) struct Finished<'a> {
    pub(crate) title: &'a str,
    pub(crate) parameters: serde_json::Value,
    pub(crate) provenance: Vec<(String, String)>,
    pub(crate) files: Vec<(String, u64)>,
    pub(crate) outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
struct Sealed<T> {
    version: u32,
    sha256: String,
    record: T,
}

#[derive(Default, Serialize, Deserialize)]
struct Outputs {
    curves: BTreeMap<String, Curve>,
    samples: Option<Samples>,
}

pub(crate) enum State {
    Done(Record),
    Failed(String),
    Pending,
}

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) root: PathBuf,
}

pub(crate) fn checksum(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Refuses what a later release wrote, which this one must not replace.
pub(crate) fn require_version(version: u32, path: &Path) -> Result<(), Error> {
    if version > VERSION {
        return Err(Error::Version { path: path.to_owned(), found: version, newest: VERSION });
    }
    Ok(())
}

pub(crate) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("it has no key that is not text")
}

/// Writes a file whole or not at all, and waits for the disk.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    ncnn_report::write_atomic(path, bytes).map_err(Error::cannot("write", path))
}

fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    Draft::new(path)
        .and_then(|(draft, mut file)| file.write_all(bytes).map(|()| draft))
        .and_then(Draft::commit)
        .map_err(Error::cannot("write", path))
}

impl Store {
    /// Keeps other runners out for as long as the file is open.
    pub(crate) fn lock(&self) -> Result<File, Error> {
        let shown = self.root.display();
        let open =
            |()| File::options().create(true).append(true).read(true).open(self.root.join(".lock"));
        let file = fs::create_dir_all(&self.root).and_then(open);
        let file = file.map_err(Error::cannot("write to", &self.root))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::Refused(format!(
                    "another ncnn is using {shown}\n  help: wait for it, or choose another {}",
                    setting!("out")
                )));
            }
            Err(TryLockError::Error(cause)) => {
                tracing::warn!("{shown} cannot be locked ({cause}); use it for one run at a time")
            }
            Ok(()) => {}
        }
        Ok(file)
    }

    pub(crate) fn dir(&self, id: &str) -> PathBuf {
        self.root.join("jobs").join(id)
    }

    pub(crate) fn state(&self, id: &str) -> Result<State, Error> {
        let dir = self.dir(id);
        let path = dir.join(RECORD);
        if let Ok(bytes) = fs::read(&path) {
            if let Ok(sealed) = serde_json::from_slice::<Sealed<serde_json::Value>>(&bytes) {
                require_version(sealed.version, &path)?;
                let whole = |record: &Record| {
                    record.outputs.iter().all(|sum| {
                        fs::read(dir.join(OUTPUTS)).is_ok_and(|bytes| checksum(bytes) == *sum)
                    })
                };
                if checksum(sealed.record.to_string()) == sealed.sha256
                    && let Some(record) = serde_json::from_value(sealed.record).ok().filter(whole)
                {
                    return Ok(State::Done(record));
                }
            }
            tracing::warn!(
                "the record in {} is damaged, so its job counts as not run",
                dir.display()
            );
        }
        Ok(fs::read_to_string(dir.join(FAILURE)).map_or(State::Pending, State::Failed))
    }

    /// As [`state`](Self::state), but a job whose saved files are gone or cut short must run again.
    /// Its figures still hold, so a report keeps them.
    pub(crate) fn state_of_work(&self, id: &str) -> Result<State, Error> {
        let is_whole = |(name, length): &(String, u64)| {
            self.dir(id).join(name).metadata().is_ok_and(|file| file.len() == *length)
        };
        Ok(match self.state(id)? {
            State::Done(record) if !record.files.iter().all(is_whole) => State::Pending,
            state => state,
        })
    }

    pub(crate) fn is_settled(&self, id: &str) -> bool {
        [RECORD, FAILURE].iter().any(|name| self.dir(id).join(name).exists())
    }

    /// Makes a job pending. An old record is set aside, not deleted.
    pub(crate) fn reopen(&self, id: &str) -> Result<(), Error> {
        let dir = self.dir(id);
        if dir.join(RECORD).exists() {
            fs::rename(dir.join(RECORD), dir.join("previous.json"))
                .map_err(Error::cannot("write to", &dir))?;
        }
        Ok(remove_if_present(&dir.join(FAILURE))?)
    }

    pub(crate) fn finish(&self, id: &str, finished: Finished) -> Result<(), Error> {
        let Finished { title, parameters, provenance, files, outcome } = finished;
        let Outcome { metrics, notes, curves, samples } = outcome;
        let dir = self.dir(id);
        let mut outputs = None;
        if !curves.is_empty() || samples.is_some() {
            let bytes = json(&Outputs { curves, samples });
            replace(&dir.join(OUTPUTS), &bytes)?;
            outputs = Some(checksum(bytes));
        }
        let record = serde_json::json!(Record {
            title: title.to_owned(),
            parameters,
            metrics,
            notes,
            provenance,
            outputs,
            files,
        });
        let sealed = Sealed { version: VERSION, sha256: checksum(record.to_string()), record };
        replace(&dir.join(RECORD), &json(&sealed))?;
        if dir.join(CHECKPOINT).exists() {
            // Hours of work are on the disk before their last copy goes.
            for name in [OUTPUTS, RECORD].into_iter().filter(|name| dir.join(name).exists()) {
                // Windows syncs only a file that is open for writing.
                let file = File::options().write(true).open(dir.join(name));
                file.and_then(|file| file.sync_all()).map_err(Error::cannot("write to", &dir))?;
            }
        }
        Ok(remove_if_present(&dir.join(CHECKPOINT))?)
    }

    pub(crate) fn fail(&self, id: &str, cause: &str) -> Result<(), Error> {
        replace(&self.dir(id).join(FAILURE), cause.as_bytes())
    }

    fn outputs(&self, id: &str) -> io::Result<Outputs> {
        match fs::read(self.dir(id).join(OUTPUTS)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Outputs::default()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }
}

impl Artifacts for Store {
    fn curves(&self, job: &ncnn_report::Job) -> io::Result<BTreeMap<String, Curve>> {
        Ok(self.outputs(&job.id)?.curves)
    }

    fn samples(&self, job: &ncnn_report::Job) -> io::Result<Option<Samples>> {
        Ok(self.outputs(&job.id)?.samples)
    }
}

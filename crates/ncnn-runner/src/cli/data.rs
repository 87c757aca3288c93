//! `ncnn data`.

use anyhow::{Context, ensure};
use ncnn_datasets::{KnownSet, catalogue, file_checksum};

use super::options::DataArgs;
use crate::console::print_table;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Show the known sets, and where they lie
    List,
    /// Download those that are absent
    Fetch,
    /// Compare those that are here with their published checksums
    Verify,
}

#[derive(clap::Args)]
pub(super) struct DataCommand {
    action: Action,
    /// The sets [default: all]
    names: Vec<String>,
    #[command(flatten)]
    data: DataArgs,
}

impl DataCommand {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let named = |name: &String| {
            KnownSet::named(name)
                .with_context(|| format!("no set is called `{name}`; `ncnn data list` shows them"))
        };
        let sets: Vec<_> = if self.names.is_empty() {
            catalogue().collect()
        } else {
            self.names.iter().map(named).collect::<Result<_, _>>()?
        };
        let folder = self.data.settings().folder();
        let mut faults = 0;
        let mut rows = Vec::new();
        for set in sets {
            let found = folder.find(set);
            let state = match (self.action, &found) {
                (Action::Fetch, None) => match folder.fetch(set) {
                    Ok(path) => path.display().to_string(),
                    Err(error) => {
                        // A set that is never downloaded is no fault unless it was asked for.
                        faults += usize::from(!set.mirrors.is_empty() || !self.names.is_empty());
                        tracing::warn!("{error}");
                        "absent".to_owned()
                    }
                },
                (_, None) => "absent".to_owned(),
                (Action::Verify, Some(path)) => match set
                    .sha256
                    .filter(|_| path.ends_with(set.path))
                {
                    Some(published) if file_checksum(path)? == published => "verified".to_owned(),
                    Some(_) => {
                        faults += 1;
                        format!("{} differs from the published file", path.display())
                    }
                    None => "here, in a form with no published checksum".to_owned(),
                },
                (_, Some(path)) => path.display().to_string(),
            };
            rows.push(vec![
                set.name.to_owned(),
                set.content.to_owned(),
                set.credit.to_owned(),
                state,
            ]);
        }
        print_table(&["name", "content", "made by", "state"], rows);
        ensure!(faults == 0, "{faults} sets are not in order");
        Ok(())
    }
}

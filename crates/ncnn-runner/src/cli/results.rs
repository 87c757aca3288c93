//! `ncnn status` and `ncnn report`.

use std::path::PathBuf;

use ncnn_report::Status;

use super::table;
use crate::progress::print;
use crate::store::{State, Store};
use crate::view::{self, View};

pub(super) fn status(root: PathBuf) -> anyhow::Result<()> {
    let store = Store { root };
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for view in View::all(&store)? {
        let mut counts = [0; 4];
        for job in view.experiment(&store)?.jobs {
            counts[match job.status {
                Status::Done if matches!(store.state_of_work(&job.id)?, State::Pending) => 2,
                Status::Done => 0,
                Status::Failed(cause) => {
                    let values: Vec<_> =
                        job.columns.iter().map(|(key, value)| format!("{key}={value}")).collect();
                    failures.push(format!(
                        "Failed: {} {} repeat={}: {cause}",
                        view.folder,
                        values.join(" "),
                        job.repeat
                    ));
                    1
                }
                Status::Pending => 2,
                Status::Skipped(_) => 3,
            }] += 1;
        }
        rows.push(
            [view.folder].into_iter().chain(counts.map(|count: usize| count.to_string())).collect(),
        );
    }
    print(table(&["experiment", "done", "failed", "pending", "skipped"], rows));
    failures.into_iter().for_each(print);
    Ok(())
}

pub(super) fn report(root: PathBuf) -> anyhow::Result<()> {
    let store = Store { root };
    View::all(&store)?;
    let _lock = store.lock()?;
    let mut ledger = view::ledger(&store, Vec::new())?;
    view::write_index(&store, &mut ledger, true)?
        .iter()
        .for_each(|section| print(section.terminal()));
    print(format_args!("The report is {}", store.root.join("index.html").display()));
    Ok(())
}

//! Slurm's commands. Arrays go by a name of their own, which is known before they are submitted.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::Error;
use crate::error::require;

/// The script is the same for every array: paths reach it as arguments, and so stay text.
const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" worker \"$2\" \"$SLURM_ARRAY_TASK_ID\"\n";

/// How far one task of an array has got, of the job states in squeue's manual.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Live,
    Completed,
    Cancelled,
    /// The cluster ended it, so it may have been getting somewhere.
    CutOff,
    Failed,
}

impl State {
    fn of(name: &str) -> Self {
        match name {
            "COMPLETED" => Self::Completed,
            "CANCELLED" => Self::Cancelled,
            "DEADLINE" | "NODE_FAIL" | "PREEMPTED" | "TIMEOUT" => Self::CutOff,
            "BOOT_FAIL" | "FAILED" | "OUT_OF_MEMORY" => Self::Failed,
            _ => Self::Live,
        }
    }
}

/// One of Slurm's commands for this cluster, or the local one. The user's own filters, such as
/// `SQUEUE_PARTITION`, would hide tasks from it.
fn unfiltered(program: &str, cluster: Option<&str>) -> Command {
    let (mut command, prefix) = (Command::new(program), format!("{}_", program.to_uppercase()));
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(&prefix))
    {
        command.env_remove(name);
    }
    command.args(cluster.map(|cluster| format!("--clusters={cluster}")));
    command
}

fn call(command: &mut Command) -> Result<String, Error> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| {
        Error::Slurm(format!(
            "cannot run `{name}`: {cause}\n  help: is Slurm on this machine's PATH?"
        ))
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Slurm(format!("`{name}` failed: {}", said.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The most tasks that one array may have, on the cluster that these options of `sbatch` choose.
/// Where they leave a choice, it is the local cluster's limit.
pub(super) fn array_limit(options: &[String]) -> Result<usize, Error> {
    let chosen = options
        .iter()
        .rev()
        .find_map(|it| it.strip_prefix("--clusters=").or(it.strip_prefix("-M")));
    let chosen = chosen.map(str::to_owned).or_else(|| std::env::var("SBATCH_CLUSTERS").ok());
    let cluster =
        chosen.as_deref().filter(|name| !["", "all"].contains(name) && !name.contains(','));
    let config = call(unfiltered("scontrol", cluster).args(["show", "config"]))?;
    let after = |key: &str| {
        let digits = config.split_once(key)?.1.trim_start_matches([' ', '=']);
        digits.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<usize>().ok()
    };
    let limit = [after("MaxArraySize"), after("max_array_tasks")]
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(1001);
    require!(limit > 0, "this cluster has job arrays turned off (MaxArraySize is 0)");
    Ok(limit)
}

/// An array that Slurm has taken.
pub(super) struct Submitted {
    pub(super) id: String,
    /// Where it went, if there was a choice.
    pub(super) cluster: Option<String>,
}

/// Submits `tasks` tasks that each run `binary worker plan INDEX`, with their logs in `folder`.
pub(super) fn submit(
    name: &str,
    tasks: usize,
    options: &[String],
    folder: &Path,
    [binary, plan]: [&Path; 2],
) -> Result<Submitted, Error> {
    let script = folder.join("batch.sh");
    std::fs::write(&script, SCRIPT).map_err(Error::cannot("write", &script))?;
    let logs = format!("--output={}/%a.log", folder.to_string_lossy().replace('%', "%%"));
    let answer = call(
        Command::new("sbatch")
            .env_remove("SBATCH_WAIT")
            .args(["--parsable", "--requeue", "--open-mode=append", &logs])
            .args(options)
            .args([format!("--job-name={name}"), format!("--array=0-{}", tasks - 1)])
            .args([&script, binary, plan]),
    )?;
    // A site's plugins may print lines of their own before `ID` or `ID;CLUSTER`.
    let mut fields =
        answer.trim().lines().next_back().unwrap_or_default().split(';').map(str::to_owned);
    Ok(Submitted { id: fields.next().unwrap_or_default(), cluster: fields.next() })
}

/// The user that submits, by number.
pub(super) fn own_user() -> Option<u32> {
    // SAFETY: `getuid` has no condition: it takes no argument, touches no memory and cannot fail.
    #[cfg(unix)]
    return Some(unsafe { libc::getuid() });
    #[cfg(not(unix))]
    None
}

/// The state of each task of these arrays that Slurm still remembers, in one call. For one user,
/// the controller sends that user's jobs alone.
pub(super) fn states(
    cluster: Option<&str>,
    user: Option<u32>,
    names: &[&str],
) -> Result<HashMap<String, Vec<State>>, Error> {
    let mut command = unfiltered("squeue", cluster);
    command.args(["--noheader", "--all", "--array", "--states=all", "--format=%j %T"]);
    command
        .args(user.map(|user| format!("--user={user}")))
        .arg(format!("--name={}", names.join(",")));
    let mut states = HashMap::<_, Vec<_>>::new();
    for (name, state) in call(&mut command)?.lines().filter_map(|line| line.trim().split_once(' '))
    {
        states.entry(name.to_owned()).or_default().push(State::of(state));
    }
    Ok(states)
}

pub(super) fn cancel(cluster: Option<&str>, name: &str) -> Result<(), Error> {
    call(unfiltered("scancel", cluster).arg(format!("--name={name}"))).map(drop)
}

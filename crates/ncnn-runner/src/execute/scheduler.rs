//! Slurm's commands. Arrays go by a name of their own, which is known before they are submitted.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

use crate::plan::SlurmSettings;

/// The script is the same for every array: paths reach it as arguments, and so stay text.
const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" worker \"$2\" \"$SLURM_ARRAY_TASK_ID\"\n";
/// The states in which a task will not run again.
const ENDED: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

fn call(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .with_context(|| format!("cannot run `{name}`; is Slurm on this machine's PATH?"))?;
    ensure!(
        output.status.success(),
        "`{name}` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The most tasks that one array may have.
pub(super) fn array_limit() -> anyhow::Result<usize> {
    let config = call(Command::new("scontrol").args(["show", "config"]))?;
    let after = |key: &str| {
        let digits = config.split_once(key)?.1.trim_start_matches([' ', '=']);
        digits.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<usize>().ok()
    };
    let limit = [after("MaxArraySize"), after("max_array_tasks")]
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(1001);
    ensure!(limit > 0, "this cluster has job arrays turned off (MaxArraySize is 0)");
    Ok(limit)
}

/// Submits `tasks` tasks that each run `binary worker plan INDEX`, with their logs in `folder`.
pub(super) fn submit(
    name: &str,
    tasks: usize,
    settings: &SlurmSettings,
    folder: &Path,
    [binary, plan]: [&Path; 2],
) -> anyhow::Result<String> {
    let script = folder.join("batch.sh");
    std::fs::write(&script, SCRIPT)
        .with_context(|| format!("cannot write {}", script.display()))?;
    let SlurmSettings { partition, time, cpus, gpus, memory } = settings.clone();
    let logs = format!("{}/%a.log", folder.to_string_lossy().replace('%', "%%"));
    let options = [
        ("job-name", Some(name.to_owned())),
        ("array", Some(format!("0-{}", tasks - 1))),
        ("output", Some(logs)),
        ("open-mode", Some("append".to_owned())),
        ("partition", partition),
        ("time", time),
        ("cpus-per-task", cpus.map(|count| count.to_string())),
        ("gres", gpus.filter(|&count| count > 0).map(|count| format!("gpu:{count}"))),
        ("mem", memory),
    ];
    let options =
        options.into_iter().filter_map(|(option, value)| Some(format!("--{option}={}", value?)));
    let answer = call(
        Command::new("sbatch")
            .args(["--parsable", "--requeue"])
            .args(options)
            .args([&script, binary, plan]),
    )?;
    Ok(answer.split([';', '\n']).next().unwrap_or_default().to_owned())
}

/// The state of each of the array's tasks that Slurm still remembers.
pub(super) fn states(name: &str) -> anyhow::Result<Vec<String>> {
    let mut command = Command::new("squeue");
    command.args(["--noheader", "--all", "--states=all", "--format=%T", &format!("--name={name}")]);
    // These would hide tasks.
    for variable in
        ["SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_PARTITION", "SQUEUE_QOS", "SQUEUE_USERS"]
    {
        command.env_remove(variable);
    }
    Ok(call(&mut command)?.split_whitespace().map(str::to_owned).collect())
}

pub(super) fn is_live(states: &[String]) -> bool {
    states.iter().any(|state| !ENDED.contains(&state.as_str()))
}

pub(super) fn cancel(name: &str) -> anyhow::Result<()> {
    call(Command::new("scancel").arg(format!("--name={name}"))).map(drop)
}

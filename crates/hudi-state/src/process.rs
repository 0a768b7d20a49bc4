//! Telling, from Linux's `/proc`, whether a process has ended.
//!
//! An identity is `BOOT/NAMESPACES/USER/PID/START`. The first three say who can see the process: only one with the
//! same three may conclude anything from its absence. The start time tells it from a later process with its id.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

/// This process's identity. Without `/proc` it is one that nobody can prove dead.
pub(crate) fn identity() -> String {
    let pid = std::process::id();
    let known = || Some(format!("{}/{pid}/{}", vantage()?, Status::parse(&stat("self").ok()?)?.start));
    known().unwrap_or_else(|| format!("unknown/{pid}"))
}

pub(crate) fn is_dead(identity: &str) -> bool {
    let mut parts = identity.rsplitn(3, '/');
    let (Some(start), Some(pid), Some(theirs)) = (parts.next(), parts.next(), parts.next()) else { return false };
    if pid.parse::<u32>().is_err() || vantage().is_none_or(|ours| ours != theirs) {
        return false;
    }
    match stat(pid) {
        Ok(text) => Status::parse(&text).is_some_and(|status| status.start != start || status.has_ended),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

/// What decides which processes this one sees, and under which ids and start times.
fn vantage() -> Option<String> {
    // A `/proc` that was mounted for another namespace numbers processes differently.
    if fs::read_link("/proc/self").ok()?.to_str()? != std::process::id().to_string() {
        return None;
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = |kind: &str| fs::metadata(format!("/proc/self/ns/{kind}")).map(|it| it.ino()).ok();
    // `/proc` can be mounted so as to hide the processes of other users.
    let user = fs::metadata("/proc/self").ok()?.uid();
    Some(format!("{}/{}-{}/{user}", boot.trim(), namespace("pid")?, namespace("time").unwrap_or_default()))
}

fn stat(pid: &str) -> io::Result<String> {
    fs::read(format!("/proc/{pid}/stat")).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

struct Status<'a> {
    start: &'a str,
    /// Whether it is only waiting for its parent to collect it.
    has_ended: bool,
}

impl<'a> Status<'a> {
    fn parse(stat: &'a str) -> Option<Self> {
        // The program's name is in brackets and may hold anything.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let (state, threads, start) = (*fields.first()?, *fields.get(17)?, *fields.get(19)?);
        Some(Self { start, has_ended: matches!(state, "Z" | "X") && matches!(threads, "0" | "1") })
    }
}

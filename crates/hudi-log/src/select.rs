//! Which of a slice's blocks count, and in what order.

use std::collections::HashSet;

use hudi_error::{Error, Result};
use hudi_timeline::InstantTime;

use crate::{Block, BlockKind, HeaderKey};

/// The data and delete blocks to merge, given all of a slice's blocks in file order, each with its file's name.
///
/// It leaves out blocks that are rolled back or whose instant is not `visible`, and puts those of a log
/// compaction in the place of the blocks that they stand for.
pub fn live_blocks<F: std::fmt::Display>(
    blocks: impl IntoIterator<Item = (F, Block)>,
    visible: impl Fn(&InstantTime) -> bool,
) -> Result<Vec<(F, InstantTime, Block)>> {
    let mut live = Vec::new();
    for (file, block) in blocks {
        let place = |error: Error| error.at_offset(block.range.start).in_file(&file);
        if block.kind == BlockKind::Command {
            let target = rollback_target(&block).map_err(place)?;
            live.retain(|(_, instant, _)| *instant != target);
        } else if let Some(instant) = Some(block.header.instant().map_err(place)?).filter(&visible) {
            live.push((file, instant, block));
        }
    }
    let mut merged: Vec<(F, InstantTime, Block)> = Vec::with_capacity(live.len());
    for entry in live {
        let stands_for: HashSet<_> =
            entry.2.header.get(HeaderKey::CompactedInstants).into_iter().flat_map(|it| it.split(',')).collect();
        if stands_for.is_empty() {
            let own = merged.iter().rposition(|(_, instant, block)| *instant == entry.1 && is_compacted(block));
            merged.insert(own.map_or(merged.len(), |own| own + 1), entry);
            continue;
        }
        let is_replaced = |instant: &InstantTime| stands_for.contains(instant.as_str());
        let last = merged.iter().rposition(|(_, instant, _)| is_replaced(instant) || *instant == entry.1);
        let later = last.map_or(0, |last| merged.len() - last - 1);
        merged.retain(|(_, instant, _)| !is_replaced(instant));
        merged.insert(merged.len() - later, entry);
    }
    Ok(merged)
}

fn is_compacted(block: &Block) -> bool {
    block.header.get(HeaderKey::CompactedInstants).is_some()
}

fn rollback_target(block: &Block) -> Result<InstantTime> {
    match block.header.require(HeaderKey::CommandType)? {
        "0" => block.header.require(HeaderKey::TargetInstant)?.parse(),
        other => Err(Error::unsupported(format!("log commands of type {other} are not supported"))),
    }
}

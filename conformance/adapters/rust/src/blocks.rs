//! The request for one log file's blocks.

use std::sync::Arc;

use hudi_error::Result;
use hudi_log::{Block, BlockKind, Frame, HeaderKey, RecordReader, decode_deletes};
use hudi_parquet::ParquetFile;
use hudi_table::storage::{self, Source};
use serde_json::{Value, json};

use crate::text;

const HEADER_NAMES: [(HeaderKey, &str); 6] = [
    (HeaderKey::Instant, "instant"),
    (HeaderKey::TargetInstant, "target_instant"),
    (HeaderKey::CommandType, "command"),
    (HeaderKey::CompactedInstants, "compacted_instants"),
    (HeaderKey::IsPartial, "partial"),
    (HeaderKey::PositionsBase, "positions_base"),
];

pub(crate) fn log_blocks(request: &Value) -> Result<Value> {
    let name = text(&request["file"])?;
    let source = storage::open(text(&request["table"])?)?.open(name)?;
    let describe = |frame| match frame {
        Frame::Block(block) => describe(&block, &*source, name),
        Frame::Torn(_) => Ok(json!({"type": "corrupt"})),
    };
    let blocks = hudi_log::scan(source.size(), |range| source.read_range(range))
        .and_then(|it| it.into_iter().map(describe).collect());
    blocks.map(|blocks: Value| json!({"blocks": blocks})).map_err(|error| error.in_file(name))
}

fn describe(block: &Block, source: &dyn Source, name: &str) -> Result<Value> {
    let header = HEADER_NAMES.iter().filter_map(|(key, name)| Some((*name, block.header.get(*key)?)));
    let kind =
        if block.kind == BlockKind::Changes { "cdc".to_owned() } else { format!("{:?}", block.kind).to_lowercase() };
    let mut reply = json!({"type": kind, "header": header.collect::<Value>()});
    // Asking for the block's own base instant gives the positions whichever file they are for.
    let base = block.header.get(HeaderKey::PositionsBase).unwrap_or("0");
    if let Some(positions) = block.header.clone().with(HeaderKey::PositionsBase, base).positions(&base.parse()?)? {
        reply["positions"] = positions.into_iter().collect();
    }
    let content = || source.read_range(block.content.clone());
    match block.kind {
        BlockKind::Avro | BlockKind::Changes => {
            let chunks = RecordReader::new(block.content.clone(), |range| source.read_range(range))?;
            reply["records"] = chunks.map(|chunk| Ok(chunk?.iter().len())).sum::<Result<usize>>()?.into();
        }
        BlockKind::Parquet => reply["records"] = ParquetFile::open(Arc::new(content()?), name)?.rows().into(),
        BlockKind::Delete => reply["keys"] = decode_deletes(&content()?)?.into_iter().map(|it| it.key).collect(),
        _ => {}
    }
    Ok(reply)
}

use hudi_error::{ErrorKind, Result};
use hudi_log::{BlockKind, Header, HeaderKey, encode_block, live_blocks};

use crate::frames::blocks;

fn data(time: &str) -> (BlockKind, Header) {
    (BlockKind::Avro, Header::at(&time.parse().unwrap()))
}

fn compacted(time: &str, stands_for: &str) -> (BlockKind, Header) {
    (BlockKind::Avro, data(time).1.with(HeaderKey::CompactedInstants, stands_for))
}

fn rollback(target: &str) -> (BlockKind, Header) {
    (BlockKind::Command, Header::rollback(&"90".parse().unwrap(), &target.parse().unwrap()))
}

/// The indexes of the live blocks, if instant 99 has not completed.
fn live(written: &[(BlockKind, Header)]) -> Result<Vec<usize>> {
    let log: Vec<_> = written.iter().flat_map(|(kind, header)| encode_block(*kind, header, &[])).collect();
    let numbered = blocks(&log).into_iter().map(|(block, _)| block).enumerate();
    Ok(live_blocks(numbered, |time| time.as_str() != "99")?.into_iter().map(|(index, ..)| index).collect())
}

#[test]
fn a_rollback_cancels_only_the_earlier_blocks_of_its_target() {
    assert_eq!(live(&[data("10"), data("20"), data("10"), rollback("10"), data("10"), data("99")]).unwrap(), [1, 4]);
}

#[test]
fn a_log_compaction_takes_the_place_of_its_inputs() {
    assert_eq!(live(&[data("10"), data("20"), data("40"), compacted("30", "10,20")]).unwrap(), [3, 2]);
    let two_blocks = [data("10"), data("40"), compacted("30", "10"), compacted("30", "10")];
    assert_eq!(live(&two_blocks).unwrap(), [2, 3, 1]);
    assert_eq!(live(&[data("10"), compacted("20", "10"), data("30"), compacted("40", "20,30")]).unwrap(), [3]);
}

#[test]
fn a_log_compaction_that_did_not_complete_changes_nothing() {
    assert_eq!(live(&[data("10"), compacted("99", "10")]).unwrap(), [0]);
    assert_eq!(live(&[data("10"), compacted("20", "10"), rollback("20")]).unwrap(), [0]);
}

#[test]
fn a_block_that_cannot_be_judged_names_its_file() {
    let error = live(&[data("10"), (BlockKind::Avro, Header::default())]).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Malformed, Some("1")));
    let unknown = (BlockKind::Command, rollback("10").1.with(HeaderKey::CommandType, "7"));
    assert_eq!(live(&[unknown]).unwrap_err().kind(), ErrorKind::Unsupported);
}

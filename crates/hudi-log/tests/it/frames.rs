use bytes::Bytes;
use hudi_error::{ErrorKind, Result};
use hudi_log::{Block, BlockKind, Frame, Header, HeaderKey, encode_block, scan};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;

pub(crate) fn frames(log: &[u8]) -> Result<Vec<Frame>> {
    scan(log.len() as u64, |range| Ok(Bytes::copy_from_slice(&log[range.start as usize..range.end as usize])))
}

/// The blocks of a log that has nothing else, each with its content.
pub(crate) fn blocks(log: &[u8]) -> Vec<(Block, &[u8])> {
    let with_content = |frame| match frame {
        Frame::Block(block) => (block.clone(), &log[block.content.start as usize..block.content.end as usize]),
        Frame::Torn(range) => panic!("bytes {range:?} are torn"),
    };
    frames(log).unwrap().into_iter().map(with_content).collect()
}

fn block() -> Vec<u8> {
    encode_block(BlockKind::Avro, &Header::at(&"10".parse().unwrap()), b"content")
}

fn parts() -> impl Strategy<Value = (BlockKind, Header, Vec<u8>)> {
    let kinds =
        vec![BlockKind::Command, BlockKind::Delete, BlockKind::Avro, BlockKind::Parquet, BlockKind::Unknown(-9)];
    let keys = vec![HeaderKey::Instant, HeaderKey::Schema, HeaderKey::IsPartial, HeaderKey::PositionsBase];
    let header = vec((select(keys), ".{0,9}"), 0..4)
        .prop_map(|entries| entries.into_iter().fold(Header::default(), |header, (key, text)| header.with(key, text)));
    (select(kinds), header, prop_oneof![vec(any::<u8>(), 0..40), Just(block())])
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn blocks_come_back_even_if_they_hold_the_magic(written in vec(parts(), 0..4)) {
        let log: Vec<_> = written.iter().flat_map(|(kind, header, content)| encode_block(*kind, header, content)).collect();
        let read: Vec<_> = blocks(&log).into_iter().map(|(it, content)| (it.kind, it.header, content.to_vec())).collect();
        prop_assert_eq!(read, written);
    }

    #[test]
    fn positions_come_back_only_for_their_base_file(rows in btree_set(prop_oneof![0..99_u64, any::<u64>()], 0..40)) {
        let [base, other] = ["10", "20"].map(|time| time.parse().unwrap());
        let header = Header::default().with_positions(&base, rows.iter().copied()).unwrap();
        prop_assert!(header.positions(&base).unwrap().unwrap().into_iter().eq(rows));
        prop_assert_eq!(header.positions(&other).unwrap(), None);
    }
}

#[test]
fn a_block_that_is_cut_anywhere_is_torn_and_the_next_is_found() {
    let whole = block();
    for length in 1..whole.len() {
        let torn = Frame::Torn(0..length as u64);
        assert_eq!(frames(&whole[..length]).unwrap(), std::slice::from_ref(&torn));
        let found = frames(&[&whole[..length], &whole].concat()).unwrap();
        assert!(matches!(&found[..], [first, Frame::Block(_)] if *first == torn), "{length}: {found:?}");
    }
}

#[test]
fn the_magic_is_found_across_the_edge_of_a_read() {
    for junk in 16_375..16_390 {
        let found = frames(&[vec![0; junk], block()].concat()).unwrap();
        assert!(matches!(&found[..], [Frame::Torn(_), Frame::Block(it)] if it.range.start == junk as u64));
    }
}

#[test]
fn a_header_may_be_longer_than_the_first_read() {
    let header = Header::default().with(HeaderKey::Schema, "x".repeat(200_000));
    assert_eq!(blocks(&encode_block(BlockKind::Avro, &header, b"rows"))[0].0.header, header);
}

#[test]
fn a_huge_number_inside_a_whole_frame_is_an_error_at_its_block() {
    // The format version, the count of entries, an entry's length and the content's length.
    let (unsupported, malformed) = (ErrorKind::Unsupported, ErrorKind::Malformed);
    for (offset, kind) in [(14, unsupported), (22, malformed), (30, malformed), (36, malformed)] {
        for byte in [0x7f, 0xff] {
            let mut damaged = block();
            damaged[offset] = byte;
            let error = frames(&[block(), damaged].concat()).unwrap_err();
            assert_eq!((error.kind(), error.offset()), (kind, Some(block().len() as u64)), "byte {offset}");
        }
    }
}

#[test]
fn javas_positions_decode() {
    let logs = crate::golden("v9-mor-positions", "", ".log.");
    let header = blocks(&logs[0]).remove(0).0.header;
    let base = header.require(HeaderKey::PositionsBase).unwrap().parse().unwrap();
    let positions = header.positions(&base).unwrap().unwrap();
    assert!(positions.max().unwrap() < 100);
    assert_eq!(header.clone().with_positions(&base, positions).unwrap(), header);
}

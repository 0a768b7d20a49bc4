//! A whole log file: its frames, their headers and positions, and the choice of live blocks.
#![no_main]

use hudi_fuzz::{accepted, ranges_of};
use hudi_log::{Block, Frame, Header, HeaderKey, encode_block, live_blocks, scan};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Some(frames) = accepted(scan(data.len() as u64, ranges_of(data))) else { return };
    let (mut covered, mut blocks) = (0, Vec::new());
    for frame in frames {
        let (Frame::Block(Block { range, .. }) | Frame::Torn(range)) = &frame;
        assert!(range.start == covered && range.end > covered, "the frames must tile the file");
        covered = range.end;
        if let Frame::Block(block) = frame {
            check_block(&block, data);
            check_positions(&block.header);
            blocks.push(("log", block));
        }
    }
    assert_eq!(covered, data.len() as u64);

    let live = accepted(live_blocks(blocks, |instant| !instant.as_str().ends_with('7'))).unwrap_or_default();
    assert!(live.iter().all(|(_, instant, _)| !instant.as_str().ends_with('7')));
}

fn check_block(block: &Block, data: &[u8]) {
    let content = &data[block.content.start as usize..block.content.end as usize];
    let encoded = encode_block(block.kind, &block.header, content);
    let frames = scan(encoded.len() as u64, ranges_of(&encoded)).unwrap();
    let [Frame::Block(again)] = frames.as_slice() else { panic!("one block came back as {frames:?}") };
    assert_eq!((again.kind, &again.header), (block.kind, &block.header));
    assert_eq!(&encoded[again.content.start as usize..again.content.end as usize], content);
}

fn check_positions(header: &Header) {
    let Some(base) = header.get(HeaderKey::PositionsBase).and_then(|text| text.parse().ok()) else { return };
    let Some(positions) = accepted(header.positions(&base)).flatten() else { return };
    // A few bytes of runs can stand for billions of rows, and a reader takes only one for each record.
    let first: Vec<u64> = positions.into_iter().take(5000).collect();
    let again = Header::default().with_positions(&base, first.iter().copied()).unwrap();
    assert!(again.positions(&base).unwrap().unwrap().into_iter().eq(first));
}

use hudi_error::ErrorKind;
use hudi_exec::{Piece, Resources, SpillFile};

use crate::support::rows;

#[test]
fn batches_spilled_at_once_come_back_from_a_file_with_no_name() {
    let folder = tempfile::tempdir().unwrap();
    let resources = Resources::default().with_threads(4).with_spill_dir(folder.path());
    let file = SpillFile::new(&resources);
    let batches: Vec<_> = (0..40).map(|length| rows(0..100).slice(length, length)).collect();
    let pieces = resources.run(batches.clone(), |batch| file.append(&batch)).unwrap();
    assert_eq!(pieces.iter().map(|piece| piece.load().unwrap()).collect::<Vec<_>>(), batches);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_spilled_piece_keeps_its_measures() {
    let (mut piece, file) = (Piece::new(rows(0..9)), SpillFile::new(&Resources::default()));
    let bytes = piece.bytes();
    piece.spill(&file).unwrap();
    assert_eq!((piece.resident(), piece.rows(), piece.bytes()), (None, 9, bytes));
}

#[test]
fn a_piece_stays_in_memory_if_the_folder_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing");
    let mut piece = Piece::new(rows(0..9));
    let error = piece.spill(&SpillFile::new(&Resources::default().with_spill_dir(&missing))).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Storage, missing.to_str()));
    assert_eq!(piece.resident(), Some(&rows(0..9)));
}

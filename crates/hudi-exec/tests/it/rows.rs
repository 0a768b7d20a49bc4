use hudi_exec::{Splice, batch_bytes, gather, rows_within};

use crate::support::rows;

#[test]
fn every_way_of_editing_five_rows_gives_the_expected_rows() {
    let original = rows(0..8).slice(2, 5);
    for edits in 0..3_i32.pow(5) {
        let (mut splice, mut expected, mut replacements) = (Splice::default(), Vec::new(), Vec::new());
        for row in 0..5 {
            match edits / 3_i32.pow(row as u32) % 3 {
                0 => expected.push(row + 2),
                1 => splice.remove(row as usize),
                _ => {
                    splice.replace(row as usize);
                    replacements.push(row + 100);
                    expected.push(row + 100);
                }
            }
        }
        assert_eq!(splice.is_empty(), edits == 0);
        assert_eq!(splice.apply(&original, &rows(replacements)).unwrap(), rows(expected));
    }
}

#[test]
fn rows_are_gathered_whether_there_are_more_of_them_or_of_batches() {
    let batches = [rows(0..3), rows(10..13), rows(20..23)];
    let picks = [(2, 1), (0, 0), (2, 1), (1, 2), (0, 2)];
    for count in 0..=picks.len() {
        let gathered = gather(batches[0].schema_ref(), &batches, &picks[..count]).unwrap();
        assert_eq!(gathered, rows([21, 0, 21, 12, 2].into_iter().take(count)));
    }
}

#[test]
fn a_slice_is_measured_without_the_rest_of_its_batch() {
    assert_eq!(batch_bytes(&rows(0..1000).slice(500, 10)), batch_bytes(&rows(500..510)));
}

#[test]
fn at_least_one_row_fits_any_budget() {
    assert_eq!([rows_within(100, 10, 200), rows_within(1, 1, 200), rows_within(100, 0, 0)], [5, 1, 100]);
}

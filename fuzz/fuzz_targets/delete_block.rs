//! The content of a delete block.
#![no_main]

use hudi_fuzz::accepted;
use hudi_log::{decode_deletes, encode_deletes};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Some(deletes) = accepted(decode_deletes(data)) else { return };
    let again = decode_deletes(&encode_deletes("oslo", &deletes).unwrap()).unwrap();
    // As text, since NaN does not equal itself.
    assert_eq!(format!("{again:?}"), format!("{deletes:?}"));
}

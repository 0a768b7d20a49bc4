//! A bloom filter, as the bytes inside its Base64 text.
#![no_main]

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hudi_fuzz::accepted;
use hudi_parquet::BloomFilter;

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let text = STANDARD.encode(data);
    let tail = String::from_utf8_lossy(&data[data.len().saturating_sub(12)..]);
    // Enough keys of one length to be hashed side by side.
    let keys: Vec<_> = ('a'..='q').map(|first| format!("{first}{tail}")).collect();
    for type_code in [BloomFilter::SIMPLE, "DYNAMIC_V0"] {
        let Some(mut filter) = accepted(BloomFilter::decode(&text, Some(type_code))) else { continue };
        filter.extend(keys.iter().map(String::as_str));
        assert!(keys.iter().all(|key| filter.might_contain(key)));
        if let Some(encoded) = accepted(filter.encode()) {
            assert_eq!(BloomFilter::decode(&encoded, None).unwrap(), filter);
        }
    }
}

//! libFuzzer's entry.
#![no_main]

mod readers;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    readers::read_in_every_way(bytes);
});

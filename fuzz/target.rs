//! libFuzzer's entry, for the reader whose number is in the variable `READER`.
#![no_main]

mod readers;

use std::sync::LazyLock;

static READER: LazyLock<usize> = LazyLock::new(|| {
    let number = std::env::var("READER").ok().and_then(|number| number.parse().ok());
    number.filter(|number| *number < readers::COUNT).unwrap_or_else(|| {
        // This is how fuzz/run learns their number.
        println!("{}", readers::COUNT);
        std::process::exit(1)
    })
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&READER), |bytes: &[u8]| {
    readers::takes(*READER, bytes);
});

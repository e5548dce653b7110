//! Converting, merging and checking files.

use std::io::Write;

use super::*;

#[test]
fn a_cache_survives_the_way_through_t4() {
    let scratch = trained();
    scratch.run("kernel-tuner convert old.json --format t4 -o t4.json").succeeds();
    scratch.run("kernel-tuner convert t4.json --format cache -o back.json").succeeds();
    let before = parsed(&scratch, "old.json");
    let mut after = parsed(&scratch, "back.json");
    for entry in after["cache"].as_object_mut().unwrap().values_mut() {
        entry.as_object_mut().unwrap().retain(|name, _| name != "__error__" && name != "invalidity");
    }
    for (key, value) in before.as_object().unwrap() {
        assert_eq!(after[key], *value, "{key}");
    }
    scratch.run("kernel-tuner convert old.json other.json --format cache -o two.json").refuses("one GPU and one size");
}

#[test]
fn the_header_compiles_to_each_gpus_configuration() {
    let scratch = trained();
    scratch.run("predict --model m --device H100 --device MI300X --size 500,2000 -o tuned.h").succeeds();
    for (flag, width) in [("-DTARGET_H100", "32"), ("-DTARGET_MI300X", "8"), ("-Dkernel_tuner", "block_size_x")] {
        scratch.write("use.c", "#include \"tuned.h\"\n[block_size_x]");
        Done::from(scratch.program("cc").args(["-E", flag, "use.c"]).output().unwrap())
            .succeeds()
            .prints(&format!("[{width}]"));
    }
    scratch.write("spills.json", OLD.cache().replace("\"tile\":3", "\"tile\":\"3\\n#error\""));
    scratch.run("kernel-tuner convert spills.json -o spills.h").refuses("does not fit in a line of C");
    scratch.run("predict --model m --format cache -o c.json").refuses("holds measurements");
}

#[test]
fn a_merge_keeps_what_was_measured_and_marks_what_was_not() {
    let scratch = trained();
    scratch.write("k20.json", Card { name: "K20", width: 2, ..OLD }.cache());
    scratch.run("kernel-tuner convert k20.json --format results -o before.json").succeeds();
    scratch
        .run("predict --model m --device K20 --device H100 --merge before.json -o after.json")
        .succeeds()
        .notes("keeps its measured");
    let data = parsed(&scratch, "after.json")["data"].clone();
    assert_eq!(data[0], parsed(&scratch, "before.json")["data"][0]);
    assert_eq!(data[1]["device_name"], "H100");
    assert_eq!(data[1]["problem_size"], "1000");
    assert_eq!(data[1]["predicted"], true);
}

#[test]
fn check_says_no_to_what_a_problem_forbids() {
    let scratch = trained();
    scratch.run("check t1.json").succeeds().prints("294 combinations, 276 of them allowed");
    scratch.run("kernel-tuner convert old.json -o old.wisdom").succeeds();
    scratch.run("check old.wisdom --problem t1.json").succeeds().prints("5 entries");
    scratch.write("t1.json", problem(&["tile != 4"]));
    scratch.run("check old.wisdom --problem t1.json").exits(1).prints("tile=4: it breaks `tile != 4`");
}

#[test]
fn a_damaged_file_is_named_with_the_place() {
    let scratch = trained();
    scratch.write("bad.json", OLD.cache().replacen("\"tile\":2,", "", 1));
    scratch.run("train bad.json -o n").refuses("bad.json: line 4: the entry \"1,1,2\": it lacks the parameter tile");
    scratch.write("bad.json", OLD.cache().replacen("\"tile\":2,", "\"tile\";", 1));
    scratch.run("train bad.json -o n").notes("bad.json: this is not valid JSON").refuses("line 4");
    scratch.write("bad.json", OLD.cache_of(|_| false));
    scratch.run("train bad.json -o n").refuses("no measured configuration ran");
    scratch.run("train t1.json -o n").refuses("goes after --problem");
}

#[test]
fn a_gzipped_file_is_read_up_to_a_limit() {
    let pack = |text: &[u8]| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text).unwrap();
        packer.finish().unwrap()
    };
    let scratch = Scratch::new();
    let cache = pack(OLD.cache().as_bytes());
    scratch.write("a.json.gz", &cache).run("check a.json.gz").succeeds().prints("276 entries");
    scratch.write("a.json.gz", [cache, pack(&vec![b' '; 1 << 20]).repeat(300)].concat());
    scratch.run("check a.json.gz").refuses("larger than the limit of 256 MiB");
}

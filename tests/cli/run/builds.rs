//! Other builds of DBCSR, and what `doctor` says of each.

use super::*;

#[test]
#[ignore = "needs NVRTC"]
fn doctor_says_yes_to_a_shared_cuda_build_also_without_a_gpu() {
    let scratch = caller();
    scratch.run("doctor ./caller").succeeds().prints("will take hold of this program.").prints("libdbcsr.so is a CUDA");
    let on_a_login_node = scratch.with("MOCK_GPUS", "0").run("doctor ./caller --json").succeeds().json();
    assert_eq!([&on_a_login_node["takes_hold"], &on_a_login_node["gpu"]["ok"]], [&Value::Bool(true), &Value::Null]);
}

#[test]
#[ignore = "needs NVRTC"]
fn another_back_end_or_an_old_release_is_left_as_it_is() {
    for (flags, reason, cause) in [
        ("-DHIP", "other_back_end", "uses HIP"),
        ("-DOPENCL", "other_back_end", "uses OpenCL"),
        ("-DRELEASE=21", "other_release", "is older than DBCSR 2.2"),
        ("-DHIP -DRELEASE=21", "other_release", "is older than DBCSR 2.2"),
    ] {
        let scratch = with_caller(with_mock_driver(), flags);
        all_passed_on(&scratch, "./caller 23 5,13", reason).prints("own 8,").prints(SORT_ON).notes(cause);
        scratch.run("doctor ./caller").exits(1).prints(cause);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_fifteen_arguments_of_release_2_2_are_all_passed_on() {
    let scratch = with_caller(with_mock_driver(), "-DRELEASE=22");
    all_passed_on(&scratch, "./caller 23 5,13", "other_release").prints("own 8,");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_library_that_binds_its_own_calls_keeps_its_sort() {
    let scratch = with_caller(with_mock_driver(), "-Wl,-Bsymbolic");
    scratch.run("run ./caller 23").succeeds().prints(SORT_ON).notes("-Bsymbolic").notes(NEVER_CALLED);
    scratch.run("doctor ./caller").exits(1).prints("-Bsymbolic");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_static_build_is_reached_through_the_stub_alone() {
    let scratch = with_cache(with_mock_driver());
    build(
        &scratch,
        r#"cc -O2 -c "$MOCK"/{dbcsr,caller}.c; ar rc libdbcsr.a dbcsr.o caller.o
        cc -s -o plain libdbcsr.a $DRIVER
        kernelseer run --stub > kernelseer_stub.c; cc -O2 -Wall -Wextra -pedantic -Werror -c kernelseer_stub.c
        cc -s -o wrapped kernelseer_stub.o -Wl,--wrap=libsmm_acc_process libdbcsr.a $DRIVER"#,
    );
    scratch.run("run ./plain 23").succeeds().prints(SORT_ON).notes(NEVER_CALLED).notes("kernelseer run --stub");
    scratch.run("doctor ./plain").exits(1).prints("has a static DBCSR");

    scratch.shell("./wrapped 23").succeeds().prints("own 4,").prints(SORT_ON);
    scratch.run("run ./wrapped 23 81").succeeds().prints("sent 8, own 4,").prints(SORT_OFF).notes("took 4 of 8");
    scratch.run("doctor ./wrapped").succeeds();
}

#[test]
#[ignore = "needs NVRTC"]
fn a_dbcsr_that_the_program_opens_itself_is_served_too() {
    let scratch = caller();
    let opener = r#"#include <dlfcn.h>
        int main(int count, char** words) {
          return ((int (*)(int, char**))dlsym(dlopen("./libdbcsr.so", RTLD_NOW | RTLD_LOCAL), "main"))(count, words);
        }"#;
    build(scratch.write("opener.c", opener), "cc opener.c -o opener -ldl");
    scratch.run("run ./opener 23 81").succeeds().prints("sent 8, own 4,").prints(SORT_ON).notes("took 4 of 8");
}

#[test]
fn doctor_names_what_is_no_program_with_dbcsr() {
    let scratch = Scratch::new();
    scratch.shell("echo '#!/bin/sh' > job; chmod +x job").succeeds();
    scratch.run("doctor ./job").exits(1).prints("perhaps a script");
    scratch.run("doctor true").exits(1).prints("shows no DBCSR");
    scratch.run(&format!("doctor {BINARY}")).exits(1).prints("shows no DBCSR");
    scratch.run("doctor no-such-program").refuses("no-such-program");
}

#[test]
fn the_page_can_be_followed() {
    let scratch = Scratch::new();
    crate::manual::follow("docs/reference/dbcsr/run.md", &scratch);
    scratch.shell("nm kernelseer_stub.o").succeeds().prints("T __wrap_libsmm_acc_process");
}

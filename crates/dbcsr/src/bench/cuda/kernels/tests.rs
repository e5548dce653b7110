use super::*;
use crate::testing::Folder;

fn kernel(name: &str) -> String {
    format!(
        "#include \"common.h\"\ntemplate <int m, int n, int k, int a, int b, int c, int d, int e>\n__global__ void {name}{CONVENTION} {{}}\n"
    )
}

fn read(sources: &[&PathBuf], entry: Option<&str>, defines: &[&str]) -> Kernels {
    let sources = sources.iter().copied().cloned().collect();
    let defines = defines.iter().map(ToString::to_string).collect();
    Kernels::read(&KernelOptions { sources, entry: entry.map(Into::into), defines, ..KernelOptions::default() })
        .unwrap()
}

#[test]
fn kernels_are_dbcsrs_by_their_source_and_not_by_their_name() {
    let folder = Folder::new();
    let are_dbcsrs = |name: &str, header: &str, entry: &str| {
        folder.write("medium.h", header);
        let sources = vec![folder.write("all.cu", "#include \"medium.h\"")];
        let options =
            KernelOptions { sources, entry: Some(entry.into()), name: Some(name.into()), ..Default::default() };
        Kernels::read(&options).unwrap().are_dbcsrs()
    };
    let template = "__global__ void smm_acc_dnt_medium();";
    let with_notice = format!("// {DBCSR_NOTICE}\n{template}");
    let entry = "smm_acc_dnt_{algorithm}<{m}, {n}, {k}, {params}>";
    assert!(are_dbcsrs("custom", &with_notice, entry));
    assert!(!are_dbcsrs("dbcsr", template, entry));
    assert!(!are_dbcsrs("dbcsr", &with_notice, BUILTIN_ENTRY));
    assert!(!Kernels::builtin().are_dbcsrs());
}

#[test]
fn dbcsrs_kernels_get_its_name_where_they_are_found() {
    let folder = Folder::new();
    let file = folder.write("medium.h", format!("// {DBCSR_NOTICE}\n{}", kernel("smm_acc_dnt_medium")));
    assert_eq!(read(&[&file], None, &[]).set.name, "dbcsr");
    assert_eq!(read(&[&file], Some("smm_acc_dnt_{algorithm}<{params}>"), &[]).set.name, "custom");
}

#[test]
fn one_set_of_kernels_has_one_hash_however_it_is_named() {
    let folder = Folder::new();
    let common = folder.write("common.h", "#define WIDTH 4");
    let small = folder.write("small.h", kernel("my_small"));
    let medium = folder.write("medium.h", kernel("my_medium"));
    let other = folder.write("transpose.h", "#include \"common.h\"\n__global__ void transpose(double* a) {}");
    folder.write("notes.py", kernel("old_medium"));
    let all = small.parent().unwrap().to_path_buf();
    let hash = |sources: &[&PathBuf], entry, defines: &[&str]| read(sources, entry, defines).set.hash;

    let expected = hash(&[&all], None, &["A", "B=2"]);
    assert_eq!(hash(&[&small, &medium], None, &["B = 2", "A=1"]), expected);
    assert_eq!(hash(&[&common, &medium, &small, &other], None, &["A", "B=2"]), expected);
    assert_eq!(hash(&[&medium, &small], Some("my_{algorithm}<{m},{n},{k},{params}>"), &["A", "B=2"]), expected);
    folder.write("common.h", "\r\n#  define WIDTH\t4 \r\n");
    assert_eq!(hash(&[&all], None, &["A", "B=2"]), expected);

    assert_ne!(hash(&[&all], None, &["A", "B=3"]), expected);
    assert_ne!(hash(&[&all], Some("my_{algorithm}<{n},{m},{k},{params}>"), &["A", "B=2"]), expected);
    folder.write("common.h", "#define WIDTH 8");
    assert_ne!(hash(&[&all], None, &["A", "B=2"]), expected);
}

#[test]
fn a_file_that_another_includes_is_compiled_once() {
    let folder = Folder::new();
    folder.write("a_small.h", kernel("my_small"));
    let medium = folder.write("medium.h", format!("#include \"a_small.h\"\n{}", kernel("my_medium")));
    let kernels = read(&[&medium.parent().unwrap().into()], None, &[]);
    assert!(!kernels.source().contains("my_small"));
    assert_eq!(kernels.entries.into_keys().collect::<Vec<_>>(), [Algorithm::Small, Algorithm::Medium]);
}

#[test]
fn files_with_the_built_in_names_keep_the_built_in_entry() {
    let folder = Folder::new();
    let file = folder.write("k.cu", format!("{}{}#define smm_medium a_medium", kernel("a_medium"), kernel("b_medium")));
    assert_eq!(read(&[&file], None, &[]).entries, Kernels::builtin().entries);
}

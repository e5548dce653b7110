use crate::support::*;

#[test]
fn every_flag_in_the_documentation_exists() {
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = pages
        .filter(|page| page.extension().is_some_and(|extension| extension == "md"))
        .chain([repository("README.md")]);
    let text = String::from_iter(pages.map(|page| std::fs::read_to_string(page).unwrap())).replace("\\\n", " ");
    let scripts = text.split("```sh").skip(1).filter_map(|rest| rest.split("```").next());
    let commands = Vec::from_iter(scripts.flat_map(str::lines).filter_map(|line| line.strip_prefix("kernelseer ")));
    assert!(commands.len() > 10);
    for command in commands {
        let mut words = command.split_whitespace().take_while(|word| !word.starts_with('#'));
        let help = Scratch::new().run(&format!("{} --help", words.next().unwrap())).succeeds().stdout;
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(help.split_whitespace().any(|word| word == flag), "{command}: {flag}");
        }
    }
}

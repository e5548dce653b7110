//! The kernels that a text defines and the macros that it tests, as far as its tokens show. No macro is expanded.

use super::tokens::{END_OF_DIRECTIVE, Part, Token, is_identifier, tokens};

/// Words of a condition that are the language's, and macros that the compiler sets itself.
const NOT_THE_USERS: [&str; 8] = ["defined", "not", "and", "or", "true", "false", "__cplusplus", "__NVCC__"];
/// How the names of NVRTC's other macros start.
const COMPILERS_PREFIXES: [&str; 2] = ["__CUDACC_", "__CUDA_ARCH"];

/// A parameter of a template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateParameter {
    /// Its last word, which is its name if it has one.
    pub name: String,
    /// Whether it may be left out.
    pub has_default: bool,
}

/// The definition of a `__global__` function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// With its namespaces.
    pub name: String,
    /// That of its name.
    pub line: usize,
    /// Empty for a plain function.
    pub template_parameters: Vec<TemplateParameter>,
    /// The tokens of each argument.
    pub arguments: Vec<Vec<String>>,
}

/// What one text holds.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// In their order.
    pub kernels: Vec<Definition>,
    /// Whether it has more than kernels, comments and `#include` lines.
    pub has_other_code: bool,
    /// Those in its conditions that a user could set, in their order. Include guards are none.
    pub tested_macros: Vec<String>,
}

impl Outline {
    pub(super) fn of(text: &str) -> Self {
        let tokens = tokens(text);
        let of_part = |part| tokens.iter().copied().filter(move |token| token.part == part);
        let mut outline = Self::default();
        outline.add_code(&of_part(Part::Code).collect::<Vec<_>>());
        outline.add_directives(&of_part(Part::Directive).map(|token| token.text).collect::<Vec<_>>());
        outline
    }

    fn add_code(&mut self, mut rest: &[Token]) {
        // The name of each open namespace; empty for one without a name, and for `extern "C"`.
        let mut scopes: Vec<String> = Vec::new();
        while let Some(end) = rest.iter().position(|token| matches!(token.text, "{" | "}" | ";")) {
            let head = &rest[..end];
            let mut length = end + 1;
            match (rest[end].text, scope_name(head)) {
                ("}", _) => drop(scopes.pop()),
                (";", _) => self.has_other_code |= !head.is_empty(),
                (_, Some(scope)) => scopes.push(scope),
                (_, None) => {
                    match definition(head, &scopes) {
                        Some(kernel) => self.kernels.push(kernel),
                        None => self.has_other_code = true,
                    }
                    length = end + group_length(&rest[end..], "{", "}");
                }
            }
            rest = &rest[length..];
        }
        self.has_other_code |= !rest.is_empty();
    }

    fn add_directives(&mut self, words: &[&str]) {
        let directives: Vec<&[&str]> = words.split_inclusive(|word| *word == END_OF_DIRECTIVE).collect();
        for (place, directive) in directives.iter().enumerate() {
            self.has_other_code |= directive.get(1) != Some(&"include");
            match (*directive, directives.get(place + 1).copied()) {
                ([_, "ifndef", tested, ..], Some([_, "define", defined, END_OF_DIRECTIVE])) if tested == defined => {}
                ([_, "if" | "ifdef" | "ifndef" | "elif", condition @ ..], _) => {
                    let operands = condition.split(|word| *word == "__has_include").next().unwrap_or_default();
                    let macros = operands.iter().filter(|word| is_users_macro(word));
                    self.tested_macros.extend(macros.map(ToString::to_string));
                }
                _ => {}
            }
        }
    }
}

fn is_users_macro(word: &str) -> bool {
    let is_compilers = COMPILERS_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    is_identifier(word) && !is_compilers && !NOT_THE_USERS.contains(&word)
}

/// The name of the scope that a brace after `head` opens, if that holds definitions as a file does.
fn scope_name(head: &[Token]) -> Option<String> {
    let words: Vec<&str> = head.iter().map(|token| token.text).collect();
    match &words[..] {
        ["namespace", name @ ..] | ["inline", "namespace", name @ ..] => Some(name.concat()),
        ["extern", _] => Some(String::new()),
        _ => None,
    }
}

/// The length of the bracketed group that `tokens` start with; all of them if it is never closed.
fn group_length(tokens: &[Token], open: &str, close: &str) -> usize {
    let mut depth = 0;
    for (place, token) in tokens.iter().enumerate() {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        if depth == 0 {
            return place + 1;
        }
    }
    tokens.len()
}

/// The comma-separated items of the bracketed group that `tokens` start with.
fn items<'a>(tokens: &[Token<'a>], open: &str, close: &str) -> Vec<Vec<&'a str>> {
    let inside = tokens.get(1..group_length(tokens, open, close).saturating_sub(1)).unwrap_or_default();
    let words: Vec<&str> = inside.iter().map(|token| token.text).collect();
    words.split(|word| *word == ",").filter(|item| !item.is_empty()).map(<[_]>::to_vec).collect()
}

fn template_parameter(words: &[&str]) -> TemplateParameter {
    let declaration = words.split(|word| *word == "=").next().unwrap_or_default();
    let name = declaration.last().copied().unwrap_or_default();
    TemplateParameter { name: name.into(), has_default: declaration.len() < words.len() }
}

/// The kernel whose body follows `head`, if it is one.
fn definition(head: &[Token], scopes: &[String]) -> Option<Definition> {
    let place_of = |word| head.iter().position(|token| token.text == word);
    let global = place_of("__global__")?;
    // Attributes such as `__launch_bounds__(...)` stand before the name, so the last brackets hold the arguments.
    let mut opening = None;
    let mut place = global;
    while let Some(distance) = head[place..].iter().position(|token| token.text == "(") {
        opening = Some(place + distance);
        place += distance + group_length(&head[place + distance..], "(", ")");
    }
    let opening = opening?;
    let name = Some(head[opening - 1]).filter(|name| is_identifier(name.text))?;

    let parameters = place_of("template").map(|place| items(&head[place + 1..], "<", ">")).unwrap_or_default();
    let arguments = items(&head[opening..], "(", ")");
    let namespaces = scopes.iter().map(String::as_str).filter(|scope| !scope.is_empty());
    Some(Definition {
        name: namespaces.chain([name.text]).collect::<Vec<_>>().join("::"),
        line: name.line,
        template_parameters: parameters.iter().map(|words| template_parameter(words)).collect(),
        arguments: arguments.iter().map(|words| words.iter().map(ToString::to_string).collect()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_are_found_in_namespaces_and_not_in_comments_or_declarations() {
        let outline = Outline::of(
            "// __global__ void remark(int a) {}\n\
             __global__ void declared(int a);\n\
             namespace a::b { namespace { struct S { int x; };\n\
             template <int m, int unroll = 2> __global__ __launch_bounds__(max(m, 32), 1)\n\
             void inner(const int* p, int n) { if (n) { p[0] = '}'; } } } }\n\
             extern \"C\" { __global__ void plain() {} }",
        );
        let [inner, plain] = &outline.kernels[..] else { panic!("{:?}", outline.kernels) };
        assert_eq!((inner.name.as_str(), inner.line, plain.name.as_str()), ("a::b::inner", 5, "plain"));
        assert_eq!(inner.arguments, [vec!["const", "int", "*", "p"], vec!["int", "n"]]);
        assert_eq!(inner.template_parameters[1], TemplateParameter { name: "unroll".into(), has_default: true });
        assert!(outline.has_other_code);
        assert!(!Outline::of("#include \"a.h\"\n// remark\n__global__ void f() {}").has_other_code);
    }

    #[test]
    fn tested_macros_leave_out_guards_and_the_compilers_own() {
        let outline = Outline::of(
            "#ifndef K_H\n#define K_H\n#if defined(FAST) && \\\n __CUDA_ARCH__ > 600 // SLOW\n\
             #elif not WIDE\n#endif\n#  ifndef TILE\n#define TILE 4\n#endif\n#endif",
        );
        assert_eq!(outline.tested_macros, ["FAST", "WIDE", "TILE"]);
    }

    #[test]
    fn a_text_cut_at_any_place_has_an_outline() {
        let text = "namespace n { template <int m> __global__ void __launch_bounds__(m) f(int a) { } }\n#if A\n";
        for cut in 0..text.len() {
            assert!(Outline::of(&text[..cut]).kernels.len() <= 1);
            assert!(Outline::of(&text[cut..]).kernels.len() <= 1);
        }
    }
}

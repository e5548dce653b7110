//! Expressions against what Python makes of them.

use anyhow::Result;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::expression::Expression;
use super::object::Object;
use crate::space::Value;

fn evaluate(text: &str) -> Result<Object> {
    Expression::parse(text, &["x".into()], &[])?.evaluate(&[Value::Int(6)])
}

fn shown(object: &Object) -> String {
    match object {
        Object::Scalar(value) => value.to_string(),
        Object::List(items) => format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", ")),
    }
}

#[test]
fn expressions_mean_what_they_mean_in_python() {
    for (text, meaning) in [
        ("32 <= x * 8 <= 40", "False"),
        ("1 < x > 2 != 3", "True"),
        ("x / 4, x / 3, 32 % (x / 4)", "[1.5, 2.0, 0.5]"),
        ("-7 // 2, -7 % 2, 7 % -2, -7.5 // 2, 1 // 0.1", "[-4, 1, -1, -4.0, 9.0]"),
        ("-2**2, 2**-1, 2**3**2", "[-4, 0.5, 512]"),
        ("x == 6 or 1 / 0, 0 and 1 / 0, 0 or 5, not x", "[True, 0, 5, False]"),
        ("x < 0 < 1 / 0", "False"),
        ("x in [2, 6.0], 'a' not in ('a',), True + True, 1 == True", "[True, False, 2, True]"),
        ("[2**i for i in range(0, 6) if i != 2]", "[1, 2, 8, 16, 32]"),
        ("  [1, 2] + list(range(32, 96+1, 32))\n", "[1, 2, 32, 64, 96]"),
        ("[x * y for x in (1, 2) for y in range(x, 0, -1)], x", "[[1, 4, 2], 6]"),
        ("min(x, 2.5), max([1, 7]), [3, 4][-1], 1 if x & 1 else x << 2", "[2.5, 7, 4, 24]"),
    ] {
        assert_eq!(shown(&evaluate(text).unwrap()), meaning, "{text}");
    }
}

#[test]
fn a_refusal_names_the_expression_and_the_cause() {
    // Each list holds the one before it 9999 times.
    let loop_over = |(list, inner)| format!(" for {list} in [[{inner}] * 9999]");
    let loops: String = ('b'..='h').zip('a'..).map(loop_over).collect();
    let doubling = format!("[h == h for a in [[0] * 9999] {loops}]");
    for (text, cause) in [
        ("y > 1", "unknown name y"),
        ("x > 1 && x < 9", "syntax error at character 8"),
        ("x % (x - 6)", "division by zero"),
        ("2**10**10", "64 bits"),
        ("1 << 10**10", "64 bits"),
        ("range(10**12)", "limit of 100000 items"),
        ("[0] * 10**12", "limit of 100000 items"),
        ("[i for i in range(9999) for j in range(9999) if 0]", "more steps"),
        (&doubling, "more steps"),
        ("__import__('os').system('true')", "only these can be called"),
        ("x.real", "are supported"),
        (&format!("{}1", "-".repeat(16_000)), "nested deeper"),
        (&format!("{}1{}", "[".repeat(8000), "]".repeat(8000)), "nested deeper"),
        (&format!("{}1", "1**".repeat(5000)), "nested deeper"),
        (&format!("{}1", "1+".repeat(8000)), "nested deeper"),
        (&format!("{}1", "1 if 1 else ".repeat(1300)), "nested deeper"),
        (&"1+".repeat(9000), "limit of 16 KiB"),
    ] {
        let message = format!("{:#}", evaluate(text).unwrap_err());
        assert!(message.contains(cause) && message.contains(&text[..5]), "{message}");
    }
}

fn random_expression(random: &mut Pcg64Mcg, depth: u32) -> String {
    let operators = ["+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", "and", "or"];
    if depth == 0 {
        return (*["x", "0", "1", "-3", "7", "2.5", "-0.1", "True"].choose(random).unwrap()).into();
    }
    let mut text = random_expression(random, depth - 1);
    for _ in 0..random.random_range(1..3) {
        text = format!("{text} {} {}", operators.choose(random).unwrap(), random_expression(random, depth - 1));
    }
    format!("({text})")
}

#[test]
#[ignore = "needs python3"]
fn random_arithmetic_agrees_with_python() {
    let script = "import sys\nx = 6\nfor text in sys.argv[1:]:\n try: print(eval(text) + 0)\n \
        except ZeroDivisionError: print('error')";
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let texts: Vec<String> = (0..2000).map(|_| random_expression(&mut random, 2)).collect();
    let python = std::process::Command::new("python3").args(["-c", script]).args(&texts).output();
    let python = python.expect("this test needs python3 on the PATH");
    let answers = String::from_utf8(python.stdout).unwrap();
    assert_eq!(answers.lines().count(), texts.len());
    for (text, answer) in texts.iter().zip(answers.lines()) {
        let ours = evaluate(&format!("{text} + 0")).map_or("error".into(), |object| shown(&object));
        assert_eq!(ours, answer, "{text}");
    }
}

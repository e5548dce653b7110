//! Python's arithmetic and comparisons, within 64 bits.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};
use ruff_python_ast::{CmpOp, Operator};

use super::object::Object::{self, List, Scalar};
use crate::space::value::Value;

/// Where Python would go on with a longer integer, or give infinity.
pub(super) const TOO_LARGE: &str = "a number is beyond the limit of 64 bits";
/// Python's own words.
const BY_ZERO: &str = "division by zero";

/// A real number, which has to be finite.
pub(super) fn real(value: f64) -> Result<Value> {
    ensure!(!value.is_nan(), "the result is not a real number");
    ensure!(value.is_finite(), TOO_LARGE);
    Ok(Value::Float(value))
}

fn on_integers(operator: Operator, a: i64, b: i64) -> Result<Value> {
    // Rust's quotient rounds towards zero. Python's rounds down, and its remainder takes the divisor's sign.
    let rounds_down = || a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    let whole = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::FloorDiv if b != 0 => a.checked_div(b).map(|quotient| quotient - i64::from(rounds_down())),
        Operator::Mod if b != 0 => Some(a.wrapping_rem(b) + if rounds_down() { b } else { 0 }),
        Operator::Pow if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        Operator::LShift | Operator::RShift if b < 0 => bail!("a shift by a negative count"),
        Operator::LShift => i64::try_from(i128::from(a) << b.min(i64::BITS.into())).ok(),
        Operator::RShift => Some(a >> b.min((i64::BITS - 1).into())),
        Operator::BitAnd => Some(a & b),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
        _ => return on_reals(operator, a as f64, b as f64),
    };
    whole.map(Value::Int).context(TOO_LARGE)
}

fn on_reals(operator: Operator, a: f64, b: f64) -> Result<Value> {
    let remainder = || if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    real(match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mult => a * b,
        Operator::Div | Operator::FloorDiv | Operator::Mod if b == 0.0 => bail!(BY_ZERO),
        Operator::Pow if a == 0.0 && b < 0.0 => bail!(BY_ZERO),
        Operator::Div => a / b,
        Operator::FloorDiv => ((a - remainder()) / b).round(),
        Operator::Mod => remainder(),
        Operator::Pow => a.powf(b),
        _ => bail!("`{}` needs whole numbers", operator.as_str()),
    })
}

/// On integers if both are such, and else on reals.
pub(super) fn arithmetic(operator: Operator, a: &Value, b: &Value) -> Result<Value> {
    if let (Some(a), Some(b)) = (a.whole(), b.whole()) {
        return on_integers(operator, a, b);
    }
    let (a, b) = a.number().zip(b.number()).with_context(|| format!("`{}` needs numbers", operator.as_str()))?;
    on_reals(operator, a, b)
}

pub(super) fn order(a: &Object, b: &Object) -> Result<Ordering> {
    let order = match (a, b) {
        (Scalar(Value::Int(a)), Scalar(Value::Int(b))) => Some(a.cmp(b)),
        (Scalar(Value::Text(a)), Scalar(Value::Text(b))) => Some(a.cmp(b)),
        (Scalar(a), Scalar(b)) => a.number().zip(b.number()).and_then(|(a, b)| a.partial_cmp(&b)),
        _ => None,
    };
    order.context("only two numbers or two strings have an order")
}

pub(super) fn compare(operator: CmpOp, a: &Object, b: &Object) -> Result<bool> {
    Ok(match (operator, a, b) {
        (CmpOp::Eq | CmpOp::Is, ..) => a == b,
        (CmpOp::NotEq | CmpOp::IsNot, ..) => a != b,
        (CmpOp::Lt, ..) => order(a, b)?.is_lt(),
        (CmpOp::LtE, ..) => order(a, b)?.is_le(),
        (CmpOp::Gt, ..) => order(a, b)?.is_gt(),
        (CmpOp::GtE, ..) => order(a, b)?.is_ge(),
        (CmpOp::NotIn, ..) => !compare(CmpOp::In, a, b)?,
        (CmpOp::In, _, List(items)) => items.contains(a),
        (CmpOp::In, Scalar(Value::Text(part)), Scalar(Value::Text(whole))) => whole.contains(&**part),
        (CmpOp::In, ..) => bail!("`in` needs a list, or two strings"),
    })
}

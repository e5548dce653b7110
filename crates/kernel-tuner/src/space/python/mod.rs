//! Python's expressions, as value lists and restrictions use them.
//!
//! Ruff's parser reads them, and they are evaluated here: no code is run, and nothing outside the
//! expression can be reached. Length, depth, the size of numbers and lists, and work are limited.

mod eval;
mod expression;
mod object;
mod operators;
mod syntax;
#[cfg(test)]
mod tests;

pub(crate) use expression::Expression;
pub(crate) use object::Constant;

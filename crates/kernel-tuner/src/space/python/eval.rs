//! Evaluating a tree, within a number of steps.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ruff_python_ast::{BoolOp, Operator, UnaryOp};

use super::Object::{self, List, One};
use super::operators::{TOO_LARGE, arithmetic, compare, order};
use super::syntax::{Function, Node};
use crate::Value::{self, Bool, Float, Int, Text};

const MAX_ITEMS: usize = 100_000;

struct Machine<'a> {
    config: &'a [Value],
    locals: Vec<Object>,
    steps: usize,
}

pub(super) fn evaluate(root: &Node, config: &[Value], steps: usize) -> Result<Object> {
    Machine { config, locals: Vec::new(), steps }.value(root)
}

fn items(object: &Object) -> Result<&Arc<[Object]>> {
    if let List(items) = object { Ok(items) } else { bail!("a list is needed in place of a single value") }
}

fn whole(object: &Object) -> Result<i64> {
    let whole = if let One(value) = object { value.whole() } else { None };
    whole.context("a whole number is needed")
}

impl Machine<'_> {
    fn spend(&mut self, steps: usize) -> Result<()> {
        ensure!(steps <= MAX_ITEMS, "a list is longer than the limit of {MAX_ITEMS} items");
        self.steps = self.steps.checked_sub(steps).context("it takes more steps than the limit")?;
        Ok(())
    }

    /// Pays for all that an object holds. Lists share their items, so a small one can hold very many.
    fn walk(&mut self, object: &Object) -> Result<()> {
        let List(items) = object else { return Ok(()) };
        self.spend(items.len())?;
        items.iter().try_for_each(|item| self.walk(item))
    }

    fn values(&mut self, nodes: &[Node]) -> Result<Vec<Object>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn value(&mut self, node: &Node) -> Result<Object> {
        self.spend(1)?;
        Ok(match node {
            Node::Constant(object) => object.clone(),
            Node::Parameter(index) => One(self.config[*index].clone()),
            Node::Local(depth) => self.locals[*depth].clone(),
            Node::List(nodes) => List(self.values(nodes)?.into()),
            Node::Unary(operator, operand) => match (operator, self.value(operand)?) {
                (UnaryOp::Not, operand) => One(Bool(!operand.is_true())),
                (UnaryOp::Invert, operand) => One(Int(!whole(&operand)?)),
                (UnaryOp::USub, operand) => self.binary(Operator::Sub, &One(Int(0)), &operand)?,
                (UnaryOp::UAdd, operand) => self.binary(Operator::Add, &One(Int(0)), &operand)?,
            },
            Node::Binary(operator, sides) => {
                let (a, b) = (self.value(&sides[0])?, self.value(&sides[1])?);
                self.binary(*operator, &a, &b)?
            }
            Node::Logic(operator, nodes) => {
                let mut last = One(Bool(*operator == BoolOp::And));
                for node in nodes {
                    last = self.value(node)?;
                    if last.is_true() == (*operator == BoolOp::Or) {
                        break;
                    }
                }
                last
            }
            Node::Chain(first, links) => {
                let mut left = self.value(first)?;
                for (operator, right) in links {
                    let right = self.value(right)?;
                    self.walk(&right)?;
                    if !compare(*operator, &left, &right)? {
                        return Ok(One(Bool(false)));
                    }
                    left = right;
                }
                One(Bool(true))
            }
            Node::Choice(parts) => {
                let holds = self.value(&parts[0])?.is_true();
                self.value(&parts[if holds { 1 } else { 2 }])?
            }
            Node::Index(parts) => {
                let (list, index) = (self.value(&parts[0])?, whole(&self.value(&parts[1])?)?);
                let list = items(&list)?;
                let item = usize::try_from(if index < 0 { index + list.len() as i64 } else { index });
                item.ok().and_then(|at| list.get(at)).with_context(|| format!("the list has no item {index}"))?.clone()
            }
            Node::Call(function, arguments) => {
                let arguments = self.values(arguments)?;
                self.call(*function, &arguments)?
            }
            Node::Comprehension(element, loops) => {
                let mut made = Vec::new();
                self.comprehend(element, loops, &mut made)?;
                self.spend(made.len())?;
                List(made.into())
            }
        })
    }

    fn binary(&mut self, operator: Operator, a: &Object, b: &Object) -> Result<Object> {
        Ok(match (operator, a, b) {
            (_, One(a), One(b)) => One(arithmetic(operator, a, b)?),
            (Operator::Add, List(a), List(b)) => {
                self.spend(a.len() + b.len())?;
                List([&**a, &**b].concat().into())
            }
            (Operator::Mult, List(items), count) | (Operator::Mult, count, List(items)) => {
                let length = items.len().saturating_mul(whole(count)?.max(0) as usize);
                self.spend(length)?;
                List(items.iter().cycle().take(length).cloned().collect())
            }
            _ => bail!("`{}` does not take a list here", operator.as_str()),
        })
    }

    fn comprehend(&mut self, element: &Node, loops: &[(Node, Vec<Node>)], made: &mut Vec<Object>) -> Result<()> {
        let Some(((source, conditions), inner)) = loops.split_first() else {
            made.push(self.value(element)?);
            return Ok(());
        };
        for item in items(&self.value(source)?)?.iter() {
            self.locals.push(item.clone());
            let mut wanted = true;
            for condition in conditions {
                wanted = wanted && self.value(condition)?.is_true();
            }
            if wanted {
                self.comprehend(element, inner, made)?;
            }
            self.locals.pop();
        }
        Ok(())
    }

    fn range(&mut self, start: i64, stop: i64, step: i64) -> Result<Object> {
        ensure!(step != 0, "the step of a range is zero");
        let [start, stop, step] = [start, stop, step].map(i128::from);
        let length = ((stop - start + step - step.signum()) / step).max(0);
        self.spend(length.try_into().unwrap_or(usize::MAX))?;
        Ok(Object::list_of((0..length).map(|index| Int((start + index * step) as i64))))
    }

    fn call(&mut self, function: Function, arguments: &[Object]) -> Result<Object> {
        arguments.iter().try_for_each(|argument| self.walk(argument))?;
        Ok(match (function, arguments) {
            (Function::Range, [stop]) => self.range(0, whole(stop)?, 1)?,
            (Function::Range, [start, stop]) => self.range(whole(start)?, whole(stop)?, 1)?,
            (Function::Range, [start, stop, step]) => self.range(whole(start)?, whole(stop)?, whole(step)?)?,
            (Function::List, [list @ List(_)]) => list.clone(),
            (Function::Len, [List(items)]) => One(Int(items.len() as i64)),
            (Function::Len, [One(Text(text))]) => One(Int(text.chars().count() as i64)),
            (Function::All, [List(items)]) => One(Bool(items.iter().all(Object::is_true))),
            (Function::Any, [List(items)]) => One(Bool(items.iter().any(Object::is_true))),
            (Function::Sum, [List(items)]) => {
                items.iter().try_fold(One(Int(0)), |sum, item| self.binary(Operator::Add, &sum, item))?
            }
            (Function::Abs, [number]) => {
                let sign = if order(number, &One(Int(0)))?.is_lt() { Operator::Sub } else { Operator::Add };
                self.binary(sign, &One(Int(0)), number)?
            }
            (Function::Float, [One(value)]) => One(Float(value.number().context("float() needs a number")?)),
            (Function::Int, [One(Float(value))]) => {
                ensure!(value.abs() < i64::MAX as f64, TOO_LARGE);
                One(Int(*value as i64))
            }
            (Function::Int, [number]) => One(Int(whole(number)?)),
            (Function::Min | Function::Max, _) => {
                let all = if let [list] = arguments { items(list)? } else { arguments };
                let wins = if function == Function::Min { Ordering::Less } else { Ordering::Greater };
                let mut best = all.first().context("min() and max() need an item")?;
                for item in all {
                    best = if order(item, best)? == wins { item } else { best };
                }
                best.clone()
            }
            _ => bail!("{}() does not take these arguments", format!("{function:?}").to_lowercase()),
        })
    }
}

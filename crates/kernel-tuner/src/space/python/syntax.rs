//! From Ruff's syntax tree to one of our own, in which every name is resolved.

use anyhow::{Context, Result, anyhow, bail, ensure};
use ruff_python_ast::{BoolOp, CmpOp, Comprehension, Expr, Number, Operator, UnaryOp};

use super::Object;
use crate::Value;

const MAX_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Abs,
    All,
    Any,
    Float,
    Int,
    Len,
    List,
    Max,
    Min,
    Range,
    Sum,
}

const FUNCTIONS: [(&str, Function); 12] = [
    ("abs", Function::Abs),
    ("all", Function::All),
    ("any", Function::Any),
    ("float", Function::Float),
    ("int", Function::Int),
    ("len", Function::Len),
    ("list", Function::List),
    ("max", Function::Max),
    ("min", Function::Min),
    ("range", Function::Range),
    ("sum", Function::Sum),
    ("tuple", Function::List),
];

#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(Object),
    Parameter(usize),
    /// The variable of the comprehension at this depth.
    Local(usize),
    List(Vec<Node>),
    Unary(UnaryOp, Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    Logic(BoolOp, Vec<Node>),
    Chain(Box<Node>, Vec<(CmpOp, Node)>),
    /// The test, and the values if it holds and if not.
    Choice(Box<[Node; 3]>),
    Index(Box<[Node; 2]>),
    Call(Function, Vec<Node>),
    /// The element, and each loop's items and conditions.
    Comprehension(Box<Node>, Vec<(Node, Vec<Node>)>),
}

struct Scope<'a> {
    parameters: &'a [String],
    constants: &'a [(&'a str, Object)],
    locals: Vec<String>,
    used: Vec<usize>,
    depth: usize,
}

/// The tree, and the parameters in it.
pub(super) fn parse(text: &str, parameters: &[String], constants: &[(&str, Object)]) -> Result<(Node, Vec<usize>)> {
    ensure!(text.len() <= MAX_BYTES, "longer than the limit of {} KiB", MAX_BYTES >> 10);
    let parsed = ruff_python_parser::parse_expression(text).map_err(|error| {
        let hint = if text.contains("&&") || text.contains("||") { "; Python writes `and` and `or`" } else { "" };
        anyhow!("syntax error at character {}: {}{hint}", usize::from(error.location.start()) + 1, error.error)
    })?;
    let mut scope = Scope { parameters, constants, locals: Vec::new(), used: Vec::new(), depth: 0 };
    Ok((scope.node(parsed.expr())?, scope.used))
}

impl Scope<'_> {
    fn nodes<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Node>> {
        expressions.into_iter().map(|expression| self.node(expression)).collect()
    }

    fn node(&mut self, expression: &Expr) -> Result<Node> {
        let depth = self.depth;
        self.descend()?;
        let one = |value| Node::Constant(Object::One(value));
        let node = match expression {
            Expr::BooleanLiteral(it) => one(Value::Bool(it.value)),
            Expr::StringLiteral(it) => one(Value::Text(it.value.to_str().into())),
            Expr::NumberLiteral(it) => one(match &it.value {
                Number::Int(value) => Value::Int(value.as_i64().context(super::operators::TOO_LARGE)?),
                Number::Float(value) => super::operators::real(*value)?,
                Number::Complex { .. } => bail!("complex numbers are not supported"),
            }),
            Expr::Name(it) => self.name(it.id.as_str())?,
            Expr::List(it) => Node::List(self.nodes(&it.elts)?),
            Expr::Tuple(it) => Node::List(self.nodes(&it.elts)?),
            Expr::Set(it) => Node::List(self.nodes(&it.elts)?),
            Expr::UnaryOp(it) => Node::Unary(it.op, self.node(&it.operand)?.into()),
            Expr::BinOp(it) => Node::Binary(it.op, [self.node(&it.left)?, self.node(&it.right)?].into()),
            Expr::BoolOp(it) => Node::Logic(it.op, self.nodes(&it.values)?),
            Expr::Compare(it) => {
                ensure!(!it.ops.iter().any(|op| matches!(op, CmpOp::Is | CmpOp::IsNot)), "write `==` in place of `is`");
                Node::Chain(
                    self.node(&it.left)?.into(),
                    it.ops.iter().copied().zip(self.nodes(&it.comparators)?).collect(),
                )
            }
            Expr::If(it) => Node::Choice([self.node(&it.test)?, self.node(&it.body)?, self.node(&it.orelse)?].into()),
            Expr::Subscript(it) => Node::Index([self.node(&it.value)?, self.node(&it.slice)?].into()),
            Expr::Call(it) => {
                let name = it.func.as_name_expr().map(|name| name.id.as_str());
                let known =
                    FUNCTIONS.iter().find(|(known, _)| Some(*known) == name && it.arguments.keywords.is_empty());
                let (_, function) = known.with_context(|| {
                    format!(
                        "only these can be called, without keywords: {}",
                        FUNCTIONS.map(|(name, _)| name).join(", ")
                    )
                })?;
                Node::Call(*function, self.nodes(&it.arguments.args)?)
            }
            Expr::ListComp(it) => self.comprehension(&it.elt, &it.generators)?,
            Expr::Generator(it) => self.comprehension(&it.elt, &it.generators)?,
            _ => bail!("only numbers, strings, names, operators, lists and comprehensions are supported"),
        };
        self.depth = depth;
        Ok(node)
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "nested deeper than the limit of {MAX_DEPTH}");
        Ok(())
    }

    fn name(&mut self, name: &str) -> Result<Node> {
        if let Some(depth) = self.locals.iter().rposition(|local| local == name) {
            return Ok(Node::Local(depth));
        }
        if let Some(index) = self.parameters.iter().position(|parameter| parameter == name) {
            if !self.used.contains(&index) {
                self.used.push(index);
            }
            return Ok(Node::Parameter(index));
        }
        let constant = self.constants.iter().find(|(constant, _)| *constant == name);
        constant.map(|(_, value)| Node::Constant(value.clone())).with_context(|| format!("unknown name {name}"))
    }

    fn comprehension(&mut self, element: &Expr, generators: &[Comprehension]) -> Result<Node> {
        let (outer, mut loops) = (self.locals.len(), Vec::new());
        for Comprehension { target, iter, ifs, .. } in generators {
            self.descend()?;
            let items = self.node(iter)?;
            self.locals.push(target.as_name_expr().context("a loop takes a single name")?.id.as_str().into());
            loops.push((items, self.nodes(ifs)?));
        }
        let element = self.node(element)?;
        self.locals.truncate(outer);
        Ok(Node::Comprehension(element.into(), loops))
    }
}

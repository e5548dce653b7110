//! From Ruff's syntax tree to one of our own, in which every name is resolved.

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use ruff_python_ast::{BoolOp, CmpOp, Comprehension, Expr, ExprCall, ExprCompare, Number, Operator, UnaryOp};
use ruff_python_parser::{ParseError, ParseErrorType};
use strum::{Display, EnumString, VariantNames};

use super::object::{Constant, Object};
use super::operators::{TOO_LARGE, real};
use crate::space::value::Value;

/// Enough for a written-out list of thousands of values. It bounds the parser's work and how deep it can nest.
const MAX_BYTES: usize = 16 << 10;
/// Trees are built and evaluated by recursion, so their depth has to fit the stack.
const MAX_DEPTH: usize = 100;

/// The built-in functions that can be called.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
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
    Tuple,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(Object),
    /// The parameter with this index.
    Parameter(usize),
    /// The variable of the comprehension's loop at this depth.
    Local(usize),
    List(Vec<Node>),
    Unary {
        operator: UnaryOp,
        operand: Box<Node>,
    },
    Binary {
        operator: Operator,
        left: Box<Node>,
        right: Box<Node>,
    },
    Logic {
        operator: BoolOp,
        operands: Vec<Node>,
    },
    /// Such as `1 < x <= 4`.
    Comparison {
        first: Box<Node>,
        links: Vec<Link>,
    },
    Conditional {
        test: Box<Node>,
        if_true: Box<Node>,
        if_false: Box<Node>,
    },
    Index {
        list: Box<Node>,
        index: Box<Node>,
    },
    Call {
        function: Function,
        arguments: Vec<Node>,
    },
    Comprehension {
        element: Box<Node>,
        clauses: Vec<ForClause>,
    },
}

/// What follows an operand in a chain of comparisons.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub operator: CmpOp,
    pub right: Node,
}

/// One `for` of a comprehension, with its `if`s.
#[derive(Clone, Debug)]
pub(super) struct ForClause {
    pub items: Node,
    pub conditions: Vec<Node>,
}

fn too_deep() -> Error {
    anyhow!("nested deeper than the limit of {MAX_DEPTH}")
}

fn syntax_error(text: &str, error: &ParseError) -> Error {
    // The parser's own limit is about twice ours.
    if error.error == ParseErrorType::RecursionLimitExceeded {
        return too_deep();
    }
    let hint = if text.contains("&&") || text.contains("||") { "; Python writes `and` and `or`" } else { "" };
    anyhow!("syntax error at character {}: {}{hint}", usize::from(error.location.start()) + 1, error.error)
}

/// The tree, and the indices of the parameters in it.
pub(super) fn parse(text: &str, parameters: &[String], constants: &[Constant]) -> Result<(Node, Vec<usize>)> {
    ensure!(text.len() <= MAX_BYTES, "longer than the limit of {} KiB", MAX_BYTES >> 10);
    let parsed = ruff_python_parser::parse_expression(text).map_err(|error| syntax_error(text, &error))?;
    let mut scope = Scope { parameters, constants, locals: Vec::new(), used: Vec::new(), depth: 0 };
    let root = scope.node(parsed.expr())?;
    Ok((root, scope.used))
}

fn literal(value: Value) -> Node {
    Node::Constant(Object::Scalar(value))
}

fn number(number: &Number) -> Result<Value> {
    match number {
        Number::Int(value) => value.as_i64().map(Value::Int).context(TOO_LARGE),
        Number::Float(value) => real(*value),
        Number::Complex { .. } => bail!("complex numbers are not supported"),
    }
}

/// The names that are known at a place in the expression.
struct Scope<'a> {
    parameters: &'a [String],
    constants: &'a [Constant],
    /// The variables of the enclosing loops, the outermost first.
    locals: Vec<String>,
    /// The parameters that have been named so far.
    used: Vec<usize>,
    depth: usize,
}

impl Scope<'_> {
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, too_deep());
        Ok(())
    }

    fn nodes(&mut self, expressions: &[Expr]) -> Result<Vec<Node>> {
        expressions.iter().map(|expression| self.node(expression)).collect()
    }

    fn boxed(&mut self, expression: &Expr) -> Result<Box<Node>> {
        self.node(expression).map(Box::new)
    }

    fn node(&mut self, expression: &Expr) -> Result<Node> {
        let depth = self.depth;
        self.descend()?;
        let node = match expression {
            Expr::BooleanLiteral(truth) => literal(Value::Bool(truth.value)),
            Expr::StringLiteral(string) => literal(Value::Text(string.value.to_str().into())),
            Expr::NumberLiteral(written) => literal(number(&written.value)?),
            Expr::Name(name) => self.name(name.id.as_str())?,
            Expr::List(list) => Node::List(self.nodes(&list.elts)?),
            Expr::Tuple(tuple) => Node::List(self.nodes(&tuple.elts)?),
            Expr::Set(set) => Node::List(self.nodes(&set.elts)?),
            Expr::UnaryOp(unary) => Node::Unary { operator: unary.op, operand: self.boxed(&unary.operand)? },
            Expr::BinOp(binary) => {
                Node::Binary { operator: binary.op, left: self.boxed(&binary.left)?, right: self.boxed(&binary.right)? }
            }
            Expr::BoolOp(logic) => Node::Logic { operator: logic.op, operands: self.nodes(&logic.values)? },
            Expr::Compare(chain) => self.comparison(chain)?,
            Expr::If(conditional) => Node::Conditional {
                test: self.boxed(&conditional.test)?,
                if_true: self.boxed(&conditional.body)?,
                if_false: self.boxed(&conditional.orelse)?,
            },
            Expr::Subscript(item) => Node::Index { list: self.boxed(&item.value)?, index: self.boxed(&item.slice)? },
            Expr::Call(call) => self.call(call)?,
            Expr::ListComp(list) => self.comprehension(&list.elt, &list.generators)?,
            Expr::Generator(generator) => self.comprehension(&generator.elt, &generator.generators)?,
            _ => bail!("only numbers, strings, names, operators, lists and comprehensions are supported"),
        };
        self.depth = depth;
        Ok(node)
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
        let constant = self.constants.iter().find(|constant| constant.name == name);
        constant.map(|constant| Node::Constant(constant.value.clone())).with_context(|| format!("unknown name {name}"))
    }

    fn comparison(&mut self, chain: &ExprCompare) -> Result<Node> {
        let has_identity = chain.ops.iter().any(|operator| matches!(operator, CmpOp::Is | CmpOp::IsNot));
        ensure!(!has_identity, "write `==` in place of `is`");
        let first = self.boxed(&chain.left)?;
        let mut links = Vec::new();
        for (&operator, right) in chain.ops.iter().zip(&chain.comparators) {
            links.push(Link { operator, right: self.node(right)? });
        }
        Ok(Node::Comparison { first, links })
    }

    fn call(&mut self, call: &ExprCall) -> Result<Node> {
        let function = call.func.as_name_expr().and_then(|name| name.id.as_str().parse().ok());
        let Some(function) = function.filter(|_| call.arguments.keywords.is_empty()) else {
            bail!("only these can be called, without keywords: {}", Function::VARIANTS.join(", "));
        };
        Ok(Node::Call { function, arguments: self.nodes(&call.arguments.args)? })
    }

    fn comprehension(&mut self, element: &Expr, generators: &[Comprehension]) -> Result<Node> {
        let outer_locals = self.locals.len();
        let mut clauses = Vec::new();
        for Comprehension { target, iter, ifs, .. } in generators {
            self.descend()?;
            let items = self.node(iter)?;
            let variable = target.as_name_expr().context("a loop takes a single name")?;
            self.locals.push(variable.id.as_str().into());
            clauses.push(ForClause { items, conditions: self.nodes(ifs)? });
        }
        let element = self.boxed(element)?;
        self.locals.truncate(outer_locals);
        Ok(Node::Comprehension { element, clauses })
    }
}

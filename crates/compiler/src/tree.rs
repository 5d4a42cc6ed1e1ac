//! The syntax tree, with every name resolved.
//!
//! Lists are chained through each node's `next`. An operator's node comes after those of its operands, and a
//! variable's initial value before its uses, so constants fold in one pass from the front.

use std::ops::Range;

use crate::arena::{Arena, Id};
use crate::number::{Number, Operator};
use crate::strings::Symbol;

pub(crate) type ExpressionId = Id<Expression>;
pub(crate) type VariableId = Id<Variable>;
pub(crate) type FunctionId = Id<Function>;
pub(crate) type LabelId = Id<Label>;
/// The first of a chain of expressions.
pub(crate) type List = Option<ExpressionId>;
/// The first of a chain of statements.
pub(crate) type Block = Option<Id<Statement>>;

pub(crate) struct Tree {
    pub expressions: Arena<Expression>,
    pub statements: Arena<Statement>,
    pub variables: Arena<Variable>,
    /// In the order in which they open, so the chunk is first and each comes after the one around it.
    pub functions: Arena<Function>,
    pub labels: Arena<Label>,
    pub captures: Vec<Capture>,
}

impl Tree {
    pub fn new(source_length: usize) -> Self {
        let guess = |bytes_per_item: usize| 4 + source_length.min(1 << 16) / bytes_per_item;
        Self {
            expressions: Arena::with_capacity(guess(4)),
            statements: Arena::with_capacity(guess(32)),
            variables: Arena::with_capacity(guess(64)),
            functions: Arena::with_capacity(guess(512)),
            labels: Arena::with_capacity(0),
            captures: Vec::new(),
        }
    }

    pub fn held(&self) -> usize {
        24 * self.expressions.len()
            + 40 * self.statements.len()
            + 28 * self.variables.len()
            + 44 * self.functions.len()
            + 4 * self.labels.len()
            + 8 * self.captures.len()
    }

    #[inline]
    pub fn kind(&self, id: ExpressionId) -> Kind {
        self.expressions[id].kind
    }

    #[inline]
    pub fn next(&self, id: ExpressionId) -> List {
        self.expressions[id].next
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Expression {
    pub kind: Kind,
    /// The line that a failure of its operation reports.
    pub line: u32,
    pub next: List,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Nil,
    Boolean(bool),
    Integer(Origin, i64),
    Float(Origin, f64),
    String(Symbol),
    Variable(VariableId),
    /// Here and in `Call`, `spreads` is false in parentheses, which keep only the first value.
    Vararg {
        spreads: bool,
    },
    Call {
        spreads: bool,
        function: ExpressionId,
        arguments: List,
    },
    /// The `function` of a method call.
    Method {
        object: ExpressionId,
        name: Symbol,
    },
    /// Also a global, which is a field of `_ENV`.
    Index {
        object: ExpressionId,
        key: ExpressionId,
    },
    Function(FunctionId),
    /// `items` leaves out a last one that spreads.
    Table {
        fields: List,
        items: u32,
        pairs: u32,
    },
    /// A field of a `Table` that has a key.
    Pair {
        key: ExpressionId,
        value: ExpressionId,
    },
    Unary(Unary, ExpressionId),
    Arithmetic(Operator, ExpressionId, ExpressionId),
    Comparison(Comparison, ExpressionId, ExpressionId),
    Concat {
        operands: ExpressionId,
    },
    /// A chain of `or` (which stops on true) or of `and`.
    Logical {
        stops_on: bool,
        first: ExpressionId,
        last: ExpressionId,
    },
}

impl Kind {
    pub fn from_number(origin: Origin, number: Number) -> Self {
        match number {
            Number::Integer(n) => Self::Integer(origin, n),
            Number::Float(n) => Self::Float(origin, n),
        }
    }

    #[inline]
    pub fn number(self) -> Option<Number> {
        match self {
            Self::Integer(_, n) => Some(Number::Integer(n)),
            Self::Float(_, n) => Some(Number::Float(n)),
            _ => None,
        }
    }

    /// The truth of a constant. Anything else gives `None`.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        match self {
            Self::Nil => Some(false),
            Self::Boolean(truth) => Some(truth),
            Self::Integer(..) | Self::Float(..) | Self::String(_) => Some(true),
            _ => None,
        }
    }

    /// Whether it gives all its values at the end of a list.
    #[inline]
    pub fn spreads(self) -> bool {
        matches!(self, Self::Vararg { spreads: true } | Self::Call { spreads: true, .. })
    }
}

/// Where a constant number comes from. Error messages must not show that a variable was replaced by its value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Origin(u32);

impl Origin {
    /// Literals, `<const>` locals and arithmetic on them.
    pub const WRITTEN: Self = Self(u32::MAX);
    /// Arithmetic on replaced variables.
    pub const DERIVED: Self = Self(u32::MAX - 1);

    pub fn replacing(variable: VariableId) -> Self {
        Self(variable.index() as u32)
    }

    pub fn variable(self) -> Option<VariableId> {
        (self.0 < Self::DERIVED.0).then(|| Id::at(self.0 as usize))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unary {
    Negate,
    Complement,
    Not,
    Length,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy)]
pub(crate) struct Statement {
    pub action: Action,
    /// The line and the byte at which it starts.
    pub line: u32,
    pub offset: u32,
    pub next: Block,
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Local {
        variables: Variables,
        values: List,
        end_line: u32,
    },
    LocalFunction {
        variable: VariableId,
        function: FunctionId,
    },
    Assign {
        targets: ExpressionId,
        values: ExpressionId,
        store_line: u32,
    },
    Call(ExpressionId),
    Return {
        values: List,
        end_line: u32,
    },
    Do(Block),
    /// An `elseif` is an `If` that is alone in `otherwise`.
    If {
        condition: ExpressionId,
        body: Block,
        otherwise: Block,
    },
    While {
        condition: ExpressionId,
        body: Block,
    },
    Repeat {
        body: Block,
        condition: ExpressionId,
    },
    NumericFor(For),
    GenericFor(For),
    Break,
    /// It has no label only while the parser has not met it yet.
    Goto(Option<LabelId>),
    Label(LabelId),
}

#[derive(Clone, Copy)]
pub(crate) struct For {
    /// The visible variables. Those of the loop's own state come just before them.
    pub variables: Variables,
    pub values: ExpressionId,
    pub body: Block,
    pub values_line: u32,
    pub do_line: u32,
}

/// Variables that were declared together.
#[derive(Clone, Copy)]
pub(crate) struct Variables {
    pub first: u32,
    pub count: u8,
}

impl Variables {
    pub fn get(self, index: u8) -> VariableId {
        Id::at(self.first as usize + usize::from(index))
    }

    pub fn iter(self) -> impl Iterator<Item = VariableId> {
        (0..self.count).map(move |index| self.get(index))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Attribute {
    Plain,
    Const,
    /// `<const>` with a constant value, which takes its place wherever it is named.
    Inlined,
    Close,
}

pub(crate) struct Variable {
    pub name: Symbol,
    pub attribute: Attribute,
    /// `None` for the chunk's own `_ENV`.
    pub owner: Option<FunctionId>,
    pub initial: Option<ExpressionId>,
    pub is_assigned: bool,
    pub is_captured: bool,
    /// The line on which its scope ends.
    pub end_line: u32,
    /// For the parser: the variable of the same name that it hides.
    pub hides: Option<VariableId>,
    /// For the parser: the depth of the innermost open function that owns or has captured it.
    pub reach: u8,
    /// Its place among the captures of the function at hand.
    pub slot: u8,
    /// For the generator: its register in its owner.
    pub register: u8,
    /// For the generator: whether the assignment at hand changes it.
    pub is_target: bool,
}

impl Variable {
    #[inline]
    pub fn is_cell(&self) -> bool {
        self.is_assigned && self.is_captured
    }
}

pub(crate) struct Function {
    pub parent: Option<FunctionId>,
    /// The variable of a `local function`.
    pub own_name: Option<VariableId>,
    pub parameters: Variables,
    pub is_vararg: bool,
    pub body: Block,
    pub captures: Range<u32>,
    pub first_line: u32,
    pub last_line: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Capture {
    pub variable: VariableId,
    /// Its place among the captures of the enclosing function, unless that owns the variable.
    pub outer: u8,
    /// For the generator: its place once constants are left out.
    pub slot: u8,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Label {
    /// How many variables of its function are waiting to be closed there.
    pub closers: u8,
    /// Whether nothing runs between it and the end of its block, whose locals are then out of scope.
    pub ends_block: bool,
    /// Whether a `goto` jumps back to it.
    pub is_loop: bool,
}

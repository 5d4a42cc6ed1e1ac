//! Tokens to a syntax tree.
//!
//! The parser recurses only where the source nests, at most [`MAX_LEVELS`] deep. The functions on that path are
//! kept small, so that even unoptimised frames fit a 256 KiB stack.

mod expression;
mod function;
mod goto;
mod scope;
mod statement;
mod table;

use crate::arena::Id;
use crate::lexer::{Lexer, Token};
use crate::strings::Symbol;
use crate::tree::{Expression, ExpressionId, Kind, Tree, VariableId};
use crate::watch::{Part, Result, STEP_STRIDE, Stop};
use function::Frame;
use goto::{Goto, VisibleLabel};
use scope::{Meaning, Scope};

/// How deeply statements and expressions may nest.
const MAX_LEVELS: u32 = 200;

/// The most source bytes that a chunk may have, so that every index fits in 32 bits.
const MAX_SOURCE: usize = 1 << 29;

/// Stands for the chunk's own `_ENV` in every global, to save a node each time.
const CHUNK_ENVIRONMENT: ExpressionId = Id::at(0);

/// The items of a list under construction.
struct Chain<T> {
    first: Option<Id<T>>,
    last: Option<Id<T>>,
}

impl<T> Chain<T> {
    const EMPTY: Self = Self { first: None, last: None };

    /// Makes `item` the last, and gives the item that must now point to it.
    fn extend(&mut self, item: Id<T>) -> Option<Id<T>> {
        self.first.get_or_insert(item);
        self.last.replace(item)
    }
}

pub(crate) struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub tree: Tree,
    levels: u32,
    steps_left: u32,
    /// The open functions, outermost first, up to `depth`. Those after it are kept for their allocations.
    frames: Vec<Frame>,
    depth: usize,
    scope: Scope,
    /// The variables in scope, oldest first.
    active: Vec<VariableId>,
    /// By symbol.
    meanings: Vec<Meaning>,
    labels: Vec<VisibleLabel>,
    gotos: Vec<Goto>,
    /// The latest expression that is a plain value, however it is spelt: `(a.b)` can no longer be assigned to.
    settled: ExpressionId,
    /// The latest expression that was a variable's name, with that variable.
    named: Option<(ExpressionId, VariableId)>,
}

impl<'a> Parser<'a> {
    pub fn new(lexer: Lexer<'a>, source_length: usize) -> Self {
        Self {
            lexer,
            tree: Tree::new(source_length),
            levels: 0,
            steps_left: STEP_STRIDE,
            frames: Vec::new(),
            depth: 0,
            scope: Scope::default(),
            active: Vec::new(),
            meanings: Vec::new(),
            labels: Vec::new(),
            gotos: Vec::new(),
            settled: CHUNK_ENVIRONMENT,
            named: None,
        }
    }

    /// Reads the whole source into `tree`.
    pub fn parse(&mut self, source_length: usize) -> Result {
        if source_length > MAX_SOURCE {
            return Err(self
                .lexer
                .fail(format!("chunk is too large (limit is {MAX_SOURCE} bytes)").as_bytes()));
        }
        self.chunk()?;
        self.lexer.watch.set(Part::Strings, self.lexer.strings.held());
        self.lexer.watch.set(Part::Tree, self.tree.held());
        self.tree.propagate_constants(&mut self.lexer.watch)
    }

    #[inline]
    fn step(&mut self) -> Result {
        self.steps_left -= 1;
        if self.steps_left == 0 { self.report() } else { Ok(()) }
    }

    #[cold]
    fn report(&mut self) -> Result {
        self.steps_left = STEP_STRIDE;
        self.cover_symbols();
        let scopes = 12 * self.meanings.len() + 20 * self.labels.len() + 24 * self.gotos.len();
        self.lexer.watch.set(Part::Tree, self.tree.held() + scopes);
        self.lexer.report()
    }

    #[inline]
    fn advance(&mut self) -> Result {
        self.step()?;
        self.lexer.advance()
    }

    #[inline]
    fn at(&self, token: Token) -> bool {
        self.lexer.token == token
    }

    #[inline]
    fn accept(&mut self, token: Token) -> Result<bool> {
        if !self.at(token) {
            return Ok(false);
        }
        self.advance()?;
        Ok(true)
    }

    #[inline]
    fn expect(&mut self, token: Token) -> Result {
        if self.at(token) { self.advance() } else { Err(self.missing(token)) }
    }

    /// Expects the token that closes what `opening` began on `line`.
    #[inline]
    fn expect_closing(&mut self, closing: Token, opening: Token, line: u32) -> Result {
        if self.at(closing) { self.advance() } else { Err(self.unclosed(closing, opening, line)) }
    }

    #[inline]
    fn name(&mut self) -> Result<Symbol> {
        let symbol = self.lexer.symbol;
        self.expect(Token::Name)?;
        Ok(symbol)
    }

    #[inline]
    fn descend(&mut self) -> Result {
        self.levels += 1;
        if self.levels > MAX_LEVELS {
            Err(self.too_many("syntax levels", MAX_LEVELS, self.depth))
        } else {
            Ok(())
        }
    }

    /// Adds a node on the line of the token just read.
    #[inline]
    fn node(&mut self, kind: Kind) -> ExpressionId {
        self.node_at(kind, self.lexer.previous_line)
    }

    #[inline]
    fn node_at(&mut self, kind: Kind, line: u32) -> ExpressionId {
        self.tree.expressions.add(Expression { kind, line, next: None })
    }

    #[inline]
    fn link(&mut self, list: &mut Chain<Expression>, item: ExpressionId) {
        if let Some(previous) = list.extend(item) {
            self.tree.expressions[previous].next = Some(item);
        }
    }

    #[cold]
    fn unexpected(&mut self, problem: &str) -> Stop {
        self.lexer.fail_near(problem.as_bytes())
    }

    #[cold]
    fn missing(&mut self, token: Token) -> Stop {
        self.lexer.fail_near(&[&token.describe()[..], b" expected"].concat())
    }

    #[cold]
    fn unclosed(&mut self, closing: Token, opening: Token, line: u32) -> Stop {
        if line == self.lexer.line {
            return self.missing(closing);
        }
        let place = format!(" at line {line})").into_bytes();
        let pieces = [closing.describe(), b" expected (to close ".into(), opening.describe(), place];
        self.lexer.fail_near(&pieces.concat())
    }

    /// Fails because the function at `depth` has passed a limit.
    #[cold]
    fn too_many(&mut self, what: &str, limit: u32, depth: usize) -> Stop {
        let place = match self.tree.functions[self.frames[depth].function].first_line {
            0 => "main function".to_owned(),
            line => format!("function at line {line}"),
        };
        self.unexpected(&format!("too many {what} (limit is {limit}) in {place}"))
    }

    /// The text of a name, for a message.
    fn spelling(&self, name: Symbol) -> String {
        self.lexer.strings.excerpt(name).escape_ascii().to_string()
    }

    /// Fails over what the source means rather than over a token.
    #[cold]
    fn invalid(&mut self, problem: &str) -> Stop {
        self.lexer.fail(problem.as_bytes())
    }
}

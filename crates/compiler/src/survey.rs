//! What a chunk does with its globals, for checking it without running it.
//!
//! An expression's object and a variable's initial value come before it in the tree, so one pass from the front
//! finds every path. No pass recurses deeper than the source nests.

use crate::arena::Id;
use crate::error::SyntaxError;
use crate::lexer::Lexer;
use crate::parser::Parser;
use crate::strings::{Strings, Symbol};
use crate::tree::{Action, Comparison, ExpressionId, Kind, List, Tree, Unary};
use crate::watch::Watch;

/// A path is followed for this many names, each of at most this many bytes.
const MOST_NAMES: usize = 6;
const LONGEST_NAME: usize = 128;

/// One place where a chunk names a global or a field of one, directly or through a local that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Mention<'a> {
    /// The global and its fields. It is empty for the table of globals itself, whether named `_G` or `_ENV`.
    pub path: &'a [&'a [u8]],
    /// Whether the path starts, not with a global, but with the name of a module that was given to `require`.
    pub is_module: bool,
    /// The line, from 1.
    pub line: u32,
    /// What is done with it.
    pub role: Role,
    /// The first two arguments, if it is called.
    pub arguments: [Argument<'a>; 2],
}

/// What a chunk does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is an operand, or is handed on to where it cannot be followed.
    Read,
    /// It is put in a local, whose uses are mentions too.
    Bound,
    /// The chunk looks whether it exists, as in `if x then`, `x or y` and `type(x)`.
    Tested,
    /// It is called for its results.
    Called,
    /// It is called as a statement.
    Run,
    /// It is assigned to.
    Assigned,
    /// It is indexed by a key that is not a constant name.
    Indexed,
    /// It is assigned to under such a key.
    Extended,
}

/// What is known of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    /// There is none.
    Absent,
    /// It is this string, which is no longer than a name may be.
    Literal(&'a [u8]),
    /// It is anything else.
    Computed,
}

#[derive(Clone, Copy, Default)]
struct Path {
    names: [Symbol; MOST_NAMES],
    length: u8,
    is_module: bool,
    /// Whether it came through a local that may hold something else by now.
    is_doubtful: bool,
}

#[derive(Clone, Copy)]
struct Node {
    path: Option<Path>,
    /// `None` once it is part of a longer path.
    role: Option<Role>,
    arguments: List,
}

/// Reports every [`Mention`] of a chunk, in the order of the source. A chunk that assigns to its `_ENV` has none.
pub fn survey(source: &[u8], name: &[u8], report: &mut dyn FnMut(Mention)) -> Result<(), SyntaxError> {
    let mut go_on = |_| true;
    let Ok(lexer) = Lexer::new(source, name, Watch::new(&mut go_on)) else {
        unreachable!("this watcher never interrupts")
    };
    let mut parser = Parser::new(lexer, source.len());
    if parser.parse(source.len()).is_err() {
        return Err(parser.lexer.fault.expect("this watcher never interrupts"));
    }
    if !parser.tree.variables[Id::at(0)].is_assigned {
        let mut survey = Survey { tree: &parser.tree, strings: &parser.lexer.strings, nodes: Vec::new() };
        survey.follow_paths();
        survey.note_statements();
        survey.note_expressions();
        survey.report(report);
    }
    Ok(())
}

struct Survey<'a> {
    tree: &'a Tree,
    strings: &'a Strings,
    /// By expression.
    nodes: Vec<Node>,
}

impl<'a> Survey<'a> {
    fn expressions(&self) -> impl Iterator<Item = ExpressionId> + use<> {
        (0..self.tree.expressions.len()).map(Id::at)
    }

    fn list(&self, first: List) -> impl Iterator<Item = ExpressionId> + use<'a> {
        let tree = self.tree;
        std::iter::successors(first, |&id| tree.next(id))
    }

    fn path(&self, id: ExpressionId) -> Option<Path> {
        self.nodes.get(id.index())?.path
    }

    fn is_global(&self, id: ExpressionId, name: &[u8]) -> bool {
        self.path(id).is_some_and(|path| path.length == 1 && self.strings.get(path.names[0]) == name)
    }

    fn follow_paths(&mut self) {
        for id in self.expressions() {
            let path = match self.tree.kind(id) {
                Kind::Variable(variable) => match &self.tree.variables[variable] {
                    variable if variable.owner.is_none() => Some(Path::default()),
                    variable => (variable.initial.and_then(|value| self.path(value)))
                        .map(|path| Path { is_doubtful: path.is_doubtful || variable.is_assigned, ..path }),
                },
                Kind::Index { object, key } => match self.tree.kind(key) {
                    Kind::String(name) => self.member(object, name),
                    _ => None,
                },
                Kind::Method { object, name } => self.member(object, name),
                Kind::Call { function, arguments: Some(first), .. } => self.result(function, first),
                _ => None,
            };
            // The first node is the `_ENV` that every global is a field of, and not a mention itself.
            self.nodes.push(Node { path, role: (id.index() > 0).then_some(Role::Read), arguments: None });
        }
    }

    /// The path that `require "name"` or `rawget(table, "name")` gives.
    fn result(&mut self, function: ExpressionId, first: ExpressionId) -> Option<Path> {
        match (self.tree.kind(first), self.tree.next(first).map(|second| self.tree.kind(second))) {
            (Kind::String(name), _) if self.is_global(function, b"require") => {
                self.joined(Path { is_module: true, ..Path::default() }, name)
            }
            (_, Some(Kind::String(name))) if self.is_global(function, b"rawget") => self.member(first, name),
            _ => None,
        }
    }

    fn member(&mut self, object: ExpressionId, name: Symbol) -> Option<Path> {
        let path = self.joined(self.path(object)?, name)?;
        self.nodes[object.index()].role = None;
        Some(path)
    }

    fn joined(&self, mut path: Path, name: Symbol) -> Option<Path> {
        if path.length == 0 && self.strings.get(name) == b"_G" {
            return Some(Path { is_module: false, ..path });
        }
        *path.names.get_mut(usize::from(path.length))? = name;
        (self.strings.get(name).len() <= LONGEST_NAME).then_some(Path { length: path.length + 1, ..path })
    }

    fn note(&mut self, id: ExpressionId, role: Role) {
        if let Some(own @ (Role::Read | Role::Indexed)) = &mut self.nodes[id.index()].role {
            *own = role;
        }
    }

    fn note_test(&mut self, id: ExpressionId) {
        match self.tree.kind(id) {
            Kind::Logical { last, .. } => self.note_test(last),
            _ => self.note(id, Role::Tested),
        }
    }

    fn note_statements(&mut self) {
        for index in 0..self.tree.statements.len() {
            match self.tree.statements[Id::at(index)].action {
                Action::Local { variables, .. } => {
                    let tree = self.tree;
                    for variable in variables.iter().map(|id| &tree.variables[id]) {
                        if let Some(value) = variable.initial.filter(|_| !variable.is_assigned) {
                            self.note(value, Role::Bound);
                        }
                    }
                }
                Action::Assign { targets, .. } => {
                    self.list(Some(targets)).for_each(|id| self.note_target(id))
                }
                Action::Call(call) => {
                    if let Kind::Call { function, .. } = self.tree.kind(call) {
                        self.note(function, Role::Run);
                    }
                }
                Action::If { condition, .. }
                | Action::While { condition, .. }
                | Action::Repeat { condition, .. } => {
                    self.note_test(condition);
                }
                _ => {}
            }
        }
    }

    fn note_target(&mut self, target: ExpressionId) {
        match self.tree.kind(target) {
            Kind::Index { object, .. } if self.path(target).is_none() => self.note(object, Role::Extended),
            Kind::Index { .. } => self.note(target, Role::Assigned),
            _ => self.nodes[target.index()].role = None,
        }
    }

    fn note_expressions(&mut self) {
        for id in self.expressions() {
            match self.tree.kind(id) {
                Kind::Index { object, .. } => self.note(object, Role::Indexed),
                Kind::Call { function, arguments, .. } => {
                    self.note(function, Role::Called);
                    self.nodes[function.index()].arguments = arguments;
                    let Some(first) = arguments else { continue };
                    if self.is_global(function, b"type") {
                        self.note(first, Role::Tested);
                    } else if self.is_global(function, b"rawset") {
                        self.note(first, Role::Extended);
                    } else if self.is_global(function, b"rawget") {
                        self.note(first, Role::Indexed);
                        self.nodes[id.index()].role = Some(Role::Tested);
                    }
                }
                Kind::Unary(Unary::Not, operand) => self.note_test(operand),
                Kind::Comparison(Comparison::Equal | Comparison::NotEqual, left, right) => {
                    for (one, other) in [(left, right), (right, left)] {
                        if matches!(self.tree.kind(other), Kind::Nil) {
                            self.note_test(one);
                        }
                    }
                }
                Kind::Logical { stops_on, first, last } => {
                    self.list(Some(first)).take_while(|&id| id != last).for_each(|id| self.note_test(id));
                    // In `table.unpack or unpack`, either may be the one that exists.
                    if stops_on && self.path(first).is_some() {
                        self.note_test(last);
                    }
                }
                _ => {}
            }
        }
    }

    fn report(&self, report: &mut dyn FnMut(Mention)) {
        for (id, node) in self.expressions().zip(&self.nodes) {
            let Node { path: Some(path), role: Some(role), arguments } = *node else { continue };
            if path.is_doubtful && !matches!(role, Role::Tested | Role::Assigned | Role::Extended) {
                continue;
            }
            let mut list = self.list(arguments).map(|id| match self.tree.kind(id) {
                Kind::String(text) if self.strings.get(text).len() <= LONGEST_NAME => {
                    Argument::Literal(self.strings.get(text))
                }
                _ => Argument::Computed,
            });
            let arguments = [(); 2].map(|()| list.next().unwrap_or(Argument::Absent));
            let names = path.names.map(|name| self.strings.get(name));
            let (line, is_module) = (self.line(id), path.is_module);
            report(Mention { path: &names[..usize::from(path.length)], is_module, line, role, arguments });
        }
    }

    /// An indexing may have been moved to the line of the token after it, but its key has not.
    fn line(&self, id: ExpressionId) -> u32 {
        let place = if let Kind::Index { key, .. } = self.tree.kind(id) { key } else { id };
        self.tree.expressions[place].line
    }
}

//! Random graphs of objects under random rules: a script that tries every route finds just what a model says it may.

use std::collections::BTreeSet;

use moonpen::{Class, HostFunction, Matcher, Object, Rule, Sandbox, SharedTable, Type, Value, Variadic};

use crate::untimed;

const NODES: usize = 12;

/// Follows keys, values, results, properties and operators from `root`, and gives all that it has had hold of.
pub const EXPLORER: &str = "
    local pairs, next, pcall, type, rawget, ipairs, unpack, select, getmetatable = ...
    return function()
      local seen, found, visit = {}, {}
      local function try(f, ...) local function each(ok, ...) for i = 1, ok and select('#', ...) or 0 do
        visit((select(i, ...))) end end each(pcall(f, ...)) end
      function visit(v)
        local kind = type(v)
        if kind ~= 'table' and kind ~= 'function' and kind ~= 'userdata' or seen[v] then return end
        seen[v], found[#found + 1] = true, v
        if kind == 'function' then return try(v) end
        try(function() for k, x in pairs(v) do visit(k) visit(x) end end)
        try(function() for k, x in next, v do visit(k) visit(x) end end)
        try(function() for _, x in ipairs(v) do visit(x) end end)
        try(unpack, v, 1, 3) try(getmetatable, v)
        for i = 1, 3 do try(function() return v[i] end) try(rawget, v, i) end
      end
      try(function() return root end)
      return unpack(found)
    end";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Table,
    Function,
    Base,
    Derived,
}

enum Test {
    Node(usize),
    Type(bool),
    Class { is_exact: bool },
    Odd,
    Not(Box<Test>),
    Both(Box<Test>, Box<Test>),
}

enum Action {
    Allow,
    Block,
    Redirect(usize),
}

struct World {
    kinds: Vec<Kind>,
    edges: Vec<Vec<usize>>,
    rules: Vec<(Test, Action)>,
}

impl Test {
    fn random(random: &mut fastrand::Rng) -> Test {
        match random.u8(..10) {
            0 => Test::Type(random.bool()),
            1 => Test::Class { is_exact: random.bool() },
            2 => Test::Both(Box::new(Test::Odd), Box::new(Test::random(random))),
            3 => Test::Both(
                Box::new(Test::Not(Box::new(Test::random(random)))),
                Box::new(Test::random(random)),
            ),
            _ => Test::Node(random.usize(1..NODES)),
        }
    }

    fn holds(&self, node: usize, kind: Kind) -> bool {
        match self {
            Test::Node(own) => *own == node,
            Test::Type(is_function) => {
                if *is_function {
                    kind == Kind::Function
                } else {
                    matches!(kind, Kind::Base | Kind::Derived)
                }
            }
            Test::Class { is_exact } => kind == Kind::Base || kind == Kind::Derived && !is_exact,
            Test::Odd => node % 2 == 1,
            Test::Not(test) => !test.holds(node, kind),
            Test::Both(left, right) => left.holds(node, kind) && right.holds(node, kind),
        }
    }

    fn matcher(&self, nodes: &[Value]) -> Matcher {
        match self {
            Test::Node(node) => Matcher::value(nodes[*node].clone()),
            Test::Type(is_function) => {
                Matcher::of_type(if *is_function { Type::Function } else { Type::Userdata })
            }
            Test::Class { is_exact } => {
                (if *is_exact { Matcher::exact_class } else { Matcher::class })("Base")
            }
            Test::Odd => {
                let odd: Vec<_> = nodes.iter().skip(1).step_by(2).cloned().collect();
                Matcher::predicate(move |value| odd.contains(value))
            }
            Test::Not(test) => !test.matcher(nodes),
            Test::Both(left, right) => left.matcher(nodes).and(right.matcher(nodes)),
        }
    }

    fn lua(&self) -> String {
        match self {
            Test::Node(node) => format!("{{ value = nodes[{}] }}", node + 1),
            Test::Type(is_function) => format!("{{ type = '{}' }}", if *is_function { "function" } else { "userdata" }),
            Test::Class { is_exact } => format!("{{ {}class = 'Base' }}", if *is_exact { "exact_" } else { "" }),
            Test::Odd => "{ predicate = function(v) for i = 2, #nodes, 2 do if nodes[i] == v then return true end end end }".into(),
            Test::Not(test) => format!("{{ none = {{ {} }} }}", test.lua()),
            Test::Both(left, right) => format!("{{ all = {{ {}, {} }} }}", left.lua(), right.lua()),
        }
    }
}

impl World {
    fn random(seed: u64) -> World {
        let random = &mut fastrand::Rng::with_seed(seed);
        let kinds = [Kind::Table, Kind::Table, Kind::Function, Kind::Base, Kind::Derived];
        let action = |random: &mut fastrand::Rng| match random.u8(..4) {
            0 => Action::Allow,
            1 => Action::Redirect(random.usize(..NODES)),
            _ => Action::Block,
        };
        World {
            kinds: (0..NODES).map(|node| kinds[if node == 0 { 0 } else { random.usize(..5) }]).collect(),
            edges: (0..NODES).map(|_| (0..3).map(|_| random.usize(..NODES)).collect()).collect(),
            rules: (0..random.usize(..7)).map(|_| (Test::random(random), action(random))).collect(),
        }
    }

    fn entering(&self, node: usize) -> Option<usize> {
        match self.rules.iter().rfind(|(test, _)| test.holds(node, self.kinds[node])) {
            Some((_, Action::Block)) => None,
            Some((_, Action::Redirect(other))) => Some(*other),
            _ => Some(node),
        }
    }

    fn reachable(&self) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![0]);
        while let Some(node) = pending.pop() {
            if let Some(node) = self.entering(node).filter(|&node| found.insert(node)) {
                pending.extend(&self.edges[node]);
            }
        }
        found
    }

    /// The nodes, and the tables that hold their edges. A table has its last edge as a key.
    fn build(&self) -> (Vec<Value>, Vec<SharedTable>) {
        let all = |edges: &SharedTable| (1..=3).map(|index| edges.get(index)).collect::<Vec<_>>();
        let base = Class::<SharedTable>::new("Base")
            .iterate(move |_, edges| Ok(all(edges).into_iter().map(|to| (true, to)).collect()));
        let derived = Class::new("Derived").extends(&base, |own| own);
        let tables: Vec<_> = (0..NODES).map(|_| SharedTable::new()).collect();
        let node = |(kind, edges): (&Kind, SharedTable)| match kind {
            Kind::Table => edges.into(),
            Kind::Function => HostFunction::new("f", move |_, ()| Ok(Variadic(all(&edges)))).into(),
            Kind::Base => Value::from(base.instance(edges)),
            Kind::Derived => Value::from(Object::clone(&derived.instance(edges))),
        };
        let nodes: Vec<Value> = self.kinds.iter().zip(tables.clone()).map(node).collect();
        for ((table, edges), kind) in tables.iter().zip(&self.edges).zip(&self.kinds) {
            for (index, to) in (1..).zip(edges.iter().map(|&to| &nodes[to])) {
                if index == 3 && *kind == Kind::Table { table.set(to, true) } else { table.set(index, to) }
                    .unwrap();
            }
        }
        (nodes, tables)
    }
}

/// Keeps rules on all else, such as `not`, from hiding the booleans and indices by which a script gets about.
fn plain_values() -> Matcher {
    Matcher::of_type(Type::Boolean).or(Matcher::of_type(Type::Number))
}

const TOOLS: &str = "pairs, next, pcall, type, rawget, ipairs, table.unpack, select, getmetatable";

fn check(seeds: std::ops::Range<u64>, explore: impl Fn(&World, &[Value]) -> Vec<Value>) {
    let (mut hidden, mut found) = (0, 0);
    for seed in seeds {
        let world = World::random(seed);
        let (nodes, tables) = world.build();
        let place = |value| nodes.iter().position(|node| *node == value).expect("it is a node");
        let seen: BTreeSet<_> = explore(&world, &nodes).into_iter().map(place).collect();
        assert_eq!(seen, world.reachable(), "seed {seed}");
        (hidden, found) =
            (hidden + (0..NODES).filter(|&node| world.entering(node).is_none()).count(), found + seen.len());
        tables.iter().for_each(|table| {
            table.pairs().into_iter().for_each(|(key, _)| drop(table.set(key, Value::Nil)))
        });
    }
    assert!(hidden > 100 && found > 500, "the worlds are too dull: {hidden} hidden, {found} found");
}

#[test]
fn no_route_leads_past_a_rust_hosts_rules() {
    check(0..400, |world, nodes| {
        let mut sandbox = Sandbox::builder().limits(untimed()).global("root", &nodes[0]).unwrap().build();
        let explore = sandbox.eval(format!("return (function(...) {EXPLORER} end)({TOOLS})")).unwrap();
        for (test, action) in &world.rules {
            sandbox.add_rule(match action {
                Action::Allow => Rule::allow(test.matcher(nodes)),
                Action::Block => Rule::block(test.matcher(nodes)),
                Action::Redirect(node) => Rule::redirect(test.matcher(nodes), nodes[*node].clone()),
            });
        }
        sandbox.add_rule(Rule::allow(plain_values()));
        sandbox.invoke::<Variadic<Value>>(&explore, ()).unwrap().0
    });
}

#[test]
fn no_route_leads_past_a_lua_hosts_rules() {
    check(1000..1200, |world, nodes| {
        let rules = world.rules.iter().map(|(test, action)| match action {
            Action::Allow => format!("box:allow {}\n", test.lua()),
            Action::Block => format!("box:block {}\n", test.lua()),
            Action::Redirect(node) => format!("box:redirect({}, nodes[{}])\n", test.lua(), node + 1),
        });
        // The parent makes tables and functions of its own in the likeness of the host's.
        let script = format!(
            "local given, nodes, place = {{ ... }}, {{}}, {{}}
            local function own(v) return place[v] and nodes[place[v]] or v end
            for i, v in ipairs(given) do place[v] = i
              nodes[i] = copied[i] and (type(v) == 'table' and {{}} or function() local a, b, c = v() return own(a), own(b), own(c) end) or v
            end
            for i, v in ipairs(given) do if copied[i] and type(v) == 'table' then for k, x in pairs(v) do nodes[i][own(k)] = own(x) end end end
            local box = require('sandbox').new {{ globals = {{ root = nodes[1] }} }}
            local explore = select(2, assert(box:run([==[return (function(...) {EXPLORER} end)({TOOLS})]==])))
            {} box:allow {{ any = {{ {{ type = 'boolean' }}, {{ type = 'number' }} }} }}
            local found = {{ explore() }}
            for i, v in ipairs(found) do for j, node in ipairs(nodes) do if node == v then found[i] = given[j] end end end
            return table.unpack(found)",
            String::from_iter(rules)
        );
        // Only what no object of the host's leads to can be replaced, as that object would still give the original.
        let mut is_copied: Vec<_> =
            world.kinds.iter().map(|kind| matches!(kind, Kind::Table | Kind::Function)).collect();
        while let Some(to) = (0..NODES)
            .filter(|&from| !is_copied[from])
            .flat_map(|from| world.edges[from].clone())
            .find(|&to| is_copied[to])
        {
            is_copied[to] = false;
        }
        let mut sandbox = Sandbox::builder().limits(untimed()).grant("sandbox").unwrap().build();
        sandbox.set_global("copied", is_copied).unwrap();
        sandbox.call(&moonpen::Program::compile("=parent", script).unwrap(), nodes).unwrap()
    });
}

//! Host objects and their classes.

use std::sync::Arc;

use moonpen::{
    Budget, Capability, Class, Cloned, ErrorCode, Function, HostFunction, Limits, Object, Operator, Registry,
    Sandbox, Value,
};

use crate::{offering, untimed};

struct Entity {
    name: String,
}

struct Player {
    entity: Entity,
    bag: Vec<String>,
}

fn classes() -> (Class<Entity>, Class<Player>) {
    let entities = Class::<Entity>::new("Entity")
        .getter("name", |_, entity| Ok(entity.name.clone()))
        .setter("name", |_, entity, name: String| {
            entity.name = name;
            Ok(())
        })
        .method("greet", |_, entity, ()| Ok(format!("I am {}", entity.name)))
        .method("kind", |_, _, ()| Ok("entity"));
    let players = Class::<Player>::new("Player")
        .extends(&entities, |player| &mut player.entity)
        .holding(|player| player.bag.iter().map(String::len).sum())
        .getter("load", |_, player| Ok(player.bag.len()))
        .method("kind", |_, _, ()| Ok("player"))
        .method("take", |_, player, item: String| {
            player.bag.push(item);
            Ok(())
        })
        .method("visit", |context, _, callback: Function| Ok(context.invoke::<()>(&callback, ())?))
        .member(HostFunction::method("ban", |_, _: &mut Player, ()| Ok(())).capability("admin"))
        .iterate(|_, player| Ok((1..).zip(player.bag.clone()).collect::<Vec<(i64, _)>>()));
    (entities, players)
}

fn with_player() -> (Sandbox, Object) {
    let (entities, players) = classes();
    let player = players.instance(Player { entity: Entity { name: "p".into() }, bag: Vec::new() });
    let mut sandbox = Sandbox::builder().limits(Limits { memory: 4 << 20, ..untimed() }).stress(5000).build();
    sandbox.set_global("player", &player).unwrap();
    sandbox.set_global("rock", entities.instance(Entity { name: "rock".into() })).unwrap();
    (sandbox, player)
}

#[test]
fn members_are_inherited_and_overridden() {
    let (mut sandbox, player) = with_player();
    let script = "player.name = 'q' player:take('a') player:take('b')
        local items = {} for i, item in pairs(player) do items[i] = item end
        return table.concat({ player:greet(), player:kind(), rock.kind(player), player.load, table.concat(items) }, ',')";
    assert_eq!(sandbox.eval::<String>(script).unwrap(), "I am q,player,entity,2,ab");
    assert_eq!(player.with(|entity: &mut Entity| entity.name.clone()).unwrap(), "q");
    assert!(player.is::<Entity>() && !player.is::<String>() && player.class_name() == "Player");
}

#[test]
fn only_declared_members_exist() {
    let (mut sandbox, _) = with_player();
    let hidden = "return player.bag == nil and player.__index == nil and player[1] == nil and rock.take == nil
        and getmetatable(player) == 'Player' and debug.getmetatable(player) == 'Player' and type(player) == 'userdata'";
    assert!(sandbox.eval::<bool>(hidden).unwrap());
    for (script, code) in [
        ("player.bag = {}", ErrorCode::AccessDenied),
        ("player.load = 1", ErrorCode::AccessDenied),
        ("player.take = print", ErrorCode::AccessDenied),
        ("player.name = 1", ErrorCode::InvalidArgument),
        ("player.take(rock, 'a')", ErrorCode::InvalidArgument),
        ("player.take('a')", ErrorCode::InvalidArgument),
        ("player:ban()", ErrorCode::CapabilityDenied),
        ("player:visit(function() return player.name end)", ErrorCode::HostError),
        ("return #player", ErrorCode::RuntimeError),
        ("player()", ErrorCode::RuntimeError),
        ("for _ in pairs(rock) do end", ErrorCode::RuntimeError),
        ("setmetatable(player, {})", ErrorCode::RuntimeError),
        ("rawget(player, 1)", ErrorCode::RuntimeError),
    ] {
        assert_eq!(sandbox.run(script).unwrap_err().code(), code, "{script}");
    }
}

#[test]
fn identity_is_stable() {
    let (mut sandbox, player) = with_player();
    sandbox.run("seen = { [player] = true } player = nil collectgarbage()").unwrap();
    sandbox.set_global("again", &player).unwrap();
    assert!(sandbox.eval::<bool>("return seen[again] and again.take == again.take").unwrap());
    assert_eq!(sandbox.global::<Object>("again").unwrap(), player);
}

#[test]
fn a_revoked_object_is_of_no_use_and_its_value_is_dropped() {
    let value = Arc::new(());
    let object = Class::new("Thing").method("use", |_, _, ()| Ok(())).instance(value.clone());
    let mut sandbox = Sandbox::new();
    sandbox.set_global("thing", &object).unwrap();
    sandbox.run("use = thing.use use(thing)").unwrap();
    object.revoke();
    assert_eq!(Arc::strong_count(&value), 1);
    for script in ["use(thing)", "return thing.use", "thing.x = 1"] {
        assert_eq!(sandbox.run(script).unwrap_err().code(), ErrorCode::AccessDenied);
    }
}

#[test]
fn objects_count_as_memory_and_are_let_go_of_when_collected() {
    let (class, alive) = (Class::<Arc<()>>::new("Block").holding(|_| 100_000), Arc::new(()));
    let token = alive.clone();
    let make = HostFunction::new("make", move |_, ()| Ok(class.instance(token.clone())));
    let mut sandbox = offering([make]).limits(Limits { memory: 4 << 20, ..untimed() }).build();
    sandbox.run("kept = make() for i = 1, 1000 do make() end collectgarbage()").unwrap();
    assert_eq!(Arc::strong_count(&alive), 3);
    let error = sandbox.run("local t = {} for i = 1, 100 do t[i] = make() end").unwrap_err();
    assert_eq!(error.budget(), Some(Budget::Memory));
    drop(sandbox);
    assert_eq!(Arc::strong_count(&alive), 1);

    let (mut sandbox, player) = with_player();
    let error = sandbox.run("for i = 1, 100 do player:take(('x'):rep(1e5)) end").unwrap_err();
    assert_eq!(error.budget(), Some(Budget::Memory));
    assert!(player.with(|player: &mut Player| player.bag.len()).unwrap() < 50);
}

#[derive(Clone, Copy)]
struct Vector(i64, i64);

#[test]
fn operators_take_either_side() {
    type Two = (Cloned<Vector>, Cloned<Vector>);
    let class = Class::<Vector>::new("Vector")
        .operator(Operator::Add, |context, (Cloned(a), Cloned(b)): Two| {
            context.object(Vector(a.0 + b.0, a.1 + b.1))
        })
        .operator(Operator::Mul, |context, (k, Cloned(v)): (i64, Cloned<Vector>)| {
            context.object(Vector(k * v.0, k * v.1))
        })
        .operator(Operator::Equal, |_, (Cloned(a), Cloned(b)): Two| Ok((a.0, a.1) == (b.0, b.1)))
        .operator(Operator::Length, |_, _: Object| Ok(2))
        .operator(Operator::Get, |_, (Cloned(v), at): (Cloned<Vector>, usize)| {
            Ok([v.0, v.1].get(at - 1).copied())
        })
        .operator(Operator::Call, |_, (_, list): (Object, Vec<Value>)| Ok(list.len()))
        .operator(Operator::ToString, |_, Cloned(v): Cloned<Vector>| Ok(format!("({}, {})", v.0, v.1)));
    let vector = HostFunction::new("vector", |context, (x, y)| context.object(Vector(x, y)));
    let registry = Registry::builder().class(class).function(vector).build().unwrap();
    let script = "local v = vector(1, 2)
        return tostring(v + v + 3 * v), v + v == 2 * v, v == vector(0, 0), table.concat(v, '/'), v { 1, 2, 3 }";
    let results = Sandbox::builder().registry(&registry).build().run(script).unwrap();
    assert_eq!(results, ["(5, 10)".into(), true.into(), false.into(), "1/2".into(), 3.into()]);
}

#[test]
fn a_registry_checks_the_capabilities_of_members() {
    assert!(Registry::builder().class(classes().1).build().is_err());
    let registry =
        Registry::builder().capability(Capability::new("admin", "")).class(classes().1).build().unwrap();
    let class = registry.classes().next().unwrap();
    assert_eq!((class.base.as_deref(), class.methods.len(), class.properties.len()), (Some("Entity"), 4, 1));
}

#[test]
fn objects_form_a_tree_of_any_depth() {
    let class = Class::<()>::new("Node");
    let root = class.instance(());
    let mut top = root.clone();
    for _ in 0..100_000 {
        let above = class.instance(());
        top.set_parent(Some(&above)).unwrap();
        top = above;
    }
    assert_eq!(root.ancestors().count(), 100_000);
    assert!(top.set_parent(Some(&root)).is_err());
    drop((top, root));
}

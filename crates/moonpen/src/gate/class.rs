//! What scripts can do with a host's objects.

use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use moonpen_vm::{Access, HostValue};

use super::context::Context;
use super::function::{HostFunction, HostResult, Role};
use super::object::Object;
use super::outer::Outer;
use super::signature::{ClassSignature, Property};
use super::traversal::Traversal;
use crate::convert::{FromValues, IntoValue, IntoValues, Mismatch};

type Projection = Arc<dyn Fn(&mut dyn Any) -> Option<&mut dyn Any> + Send + Sync>;
type Scale = Arc<dyn Fn(&dyn Any) -> usize + Send + Sync>;

/// An operator that a [`Class`] can give its objects.
///
/// ```
/// use moonpen::{Class, Cloned, Operator, Sandbox};
///
/// let queues = Class::<u32>::new("Queue").operator(Operator::Length, |_, Cloned::<u32>(length)| Ok(length));
/// let mut sandbox = Sandbox::new();
/// sandbox.set_global("queue", queues.instance(3))?;
/// assert_eq!(sandbox.eval::<u32>("return #queue")?, 3);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its metamethod")]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    FloorDiv,
    Pow,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Concat,
    Equal,
    Less,
    LessOrEqual,
    Negate,
    Complement,
    Length,
    ToString,
    Close,
    Call,
    /// `object[key]`, for a key that is no member.
    Get,
    /// `object[key] = value`, for a key that is no member.
    Set,
}

impl Operator {
    fn access(self) -> Access {
        macro_rules! namesake {
            ($($name:ident)+) => { match self { $(Operator::$name => Access::$name,)+ } };
        }
        namesake!(Add Sub Mul Div Mod FloorDiv Pow And Or Xor Shl Shr Concat Equal Less LessOrEqual
            Negate Complement Length ToString Close Call Get Set)
    }
}

#[derive(Clone, Default)]
pub(super) struct Member {
    pub method: Option<HostValue>,
    pub getter: Option<HostValue>,
    pub setter: Option<HostValue>,
}

/// A class, whatever its type.
#[derive(Clone)]
pub(crate) struct Definition {
    /// It changes with every member that is added, since a sandbox keeps one metatable for each number.
    pub(super) number: u32,
    pub(super) type_id: TypeId,
    pub signature: ClassSignature,
    pub(super) base: Option<(Arc<Definition>, Projection)>,
    /// Its own and those that it inherits.
    pub(super) members: HashMap<Box<[u8]>, Member>,
    pub(super) operators: Vec<(Access, HostValue)>,
    pub(super) scale: Option<Scale>,
}

impl Definition {
    /// Itself, and then each class that it extends.
    pub fn lineage(&self) -> impl Iterator<Item = &Definition> {
        std::iter::successors(Some(self), |class| class.base())
    }

    #[inline]
    pub fn base(&self) -> Option<&Definition> {
        self.base.as_ref().map(|(base, _)| &**base)
    }

    pub(super) fn operator(&self, access: Access) -> Option<&HostValue> {
        self.operators.iter().rfind(|(own, _)| *own == access).map(|(_, function)| function)
    }

    pub(super) fn accesses(&self) -> u32 {
        self.operators
            .iter()
            .fold(Access::Get.bit() | Access::Set.bit(), |set, (access, _)| set | access.bit())
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &HostFunction> {
        let members = self.members.values().flat_map(|one| [&one.method, &one.getter, &one.setter]).flatten();
        let all = members.chain(self.operators.iter().map(|(_, function)| function));
        all.filter_map(|function| Outer::of(function).as_function())
    }
}

/// The members that scripts see of a Rust type. Nothing else of it can be reached. Cloning it is cheap.
///
/// ```
/// use moonpen::{Class, Sandbox};
///
/// struct Door {
///     is_open: bool,
/// }
///
/// let doors = Class::<Door>::new("Door")
///     .getter("is_open", |_, door| Ok(door.is_open))
///     .method("open", |_, door, ()| {
///         door.is_open = true;
///         Ok(())
///     });
/// let door = doors.instance(Door { is_open: false });
///
/// let mut sandbox = Sandbox::new();
/// sandbox.set_global("door", &door)?;
/// assert!(sandbox.eval::<bool>("door:open() return door.is_open")?);
/// assert!(door.with(|door: &mut Door| door.is_open)?);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[must_use]
pub struct Class<T>(pub(crate) Arc<Definition>, PhantomData<fn(T)>);

fn next_number() -> u32 {
    // The lowest are those of the gate's own kinds of userdata.
    static NEXT: AtomicU32 = AtomicU32::new(2);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl<T: Send + 'static> Class<T> {
    /// A class with no members. Rules know classes by name, so give each its own.
    pub fn new(name: &str) -> Class<T> {
        let definition = Definition {
            number: next_number(),
            type_id: TypeId::of::<T>(),
            signature: ClassSignature { name: name.into(), ..ClassSignature::default() },
            base: None,
            members: HashMap::default(),
            operators: Vec::new(),
            scale: None,
        };
        Class(Arc::new(definition), PhantomData)
    }

    fn change(mut self, change: impl FnOnce(&mut Definition)) -> Class<T> {
        let definition = Arc::make_mut(&mut self.0);
        definition.number = next_number();
        change(definition);
        self
    }

    /// An object of this class.
    pub fn instance(&self, value: T) -> Object {
        Object::new(self.0.clone(), Box::new(value))
    }

    /// Says what its objects are, for stubs and prompts.
    pub fn description(self, text: &str) -> Class<T> {
        self.change(|class| class.signature.description = text.into())
    }

    /// Inherits every member of `base` that it does not have itself. Those work on the `part` of an object.
    pub fn extends<B: 'static>(self, base: &Class<B>, part: fn(&mut T) -> &mut B) -> Class<T> {
        self.change(|class| {
            for (name, member) in &base.0.members {
                class.members.entry(name.clone()).or_insert_with(|| member.clone());
            }
            class.operators.splice(..0, base.0.operators.iter().cloned());
            class.signature.base = Some(base.0.signature.name.clone());
            let project: Projection = Arc::new(move |whole| Some(part(whole.downcast_mut()?)));
            class.base = Some((base.0.clone(), project));
        })
    }

    /// Counts what an object owns as the memory of the sandboxes that hold it, beyond its `size_of`. It is asked when
    /// an object enters, and after each of its methods.
    pub fn holding(self, bytes: impl Fn(&T) -> usize + Send + Sync + 'static) -> Class<T> {
        self.change(|class| class.scale = Some(Arc::new(move |value| value.downcast_ref().map_or(0, &bytes))))
    }

    /// Adds a [method](HostFunction::method), a [getter](HostFunction::getter) or a [setter](HostFunction::setter),
    /// with whatever capability and description it was given. Any other function becomes a method that gets the
    /// [`Object`] as its first argument.
    pub fn member(self, mut function: HostFunction) -> Class<T> {
        self.change(|class| {
            let (role, ClassSignature { methods, properties, .. }) = (function.role, &mut class.signature);
            if role == Role::Plain {
                function.role = Role::Method;
                function.signature.parameters.extract_if(.., |first| first.name != "...").next();
            }
            let signature = function.signature.clone();
            let member = class.members.entry(signature.name.as_bytes().into()).or_default();
            let function = Some(Outer::Function(function).into_value());
            if !matches!(role, Role::Getter | Role::Setter) {
                *member = Member { method: function, ..Member::default() };
                return methods.push(signature);
            }
            *(if role == Role::Getter { &mut member.getter } else { &mut member.setter }) = function;
            member.method = None;
            let before = properties.extract_if(.., |property| property.name == signature.name).next();
            let types = signature.results.iter().chain(signature.parameters.iter().map(|one| &one.type_name));
            let property = before.unwrap_or(Property {
                type_name: types.take(1).cloned().collect(),
                name: signature.name,
                description: signature.description,
                is_writable: false,
            });
            properties.push(Property { is_writable: member.setter.is_some(), ..property });
        })
    }

    /// Adds `object:name(...)`. For one that needs a capability, use [`Class::member`].
    pub fn method<A: FromValues, R: IntoValues>(
        self,
        name: &str,
        method: impl Fn(&mut Context, &mut T, A) -> HostResult<R> + Send + Sync + 'static,
    ) -> Class<T> {
        self.member(HostFunction::method(name, method))
    }

    /// Adds `object.name`.
    pub fn getter<R: IntoValue>(
        self,
        name: &str,
        getter: impl Fn(&mut Context, &T) -> HostResult<R> + Send + Sync + 'static,
    ) -> Class<T> {
        self.member(HostFunction::getter(name, getter))
    }

    /// Adds `object.name = value`.
    pub fn setter<V: FromValues>(
        self,
        name: &str,
        setter: impl Fn(&mut Context, &mut T, V) -> HostResult<()> + Send + Sync + 'static,
    ) -> Class<T> {
        self.member(HostFunction::setter(name, setter))
    }

    /// Adds an operator, which costs no action. The function gets every operand in order, the object among them, as
    /// an [`Object`] or a [`Cloned`](crate::Cloned).
    pub fn operator<A: FromValues, R: IntoValues>(
        self,
        operator: Operator,
        function: impl Fn(&mut Context, A) -> HostResult<R> + Send + Sync + 'static,
    ) -> Class<T> {
        self.operator_with(operator, HostFunction::new("", function).actions(0))
    }

    /// The same for a function that has been given a capability or a cost, or that waits. Its name is not used.
    pub fn operator_with(self, operator: Operator, function: HostFunction) -> Class<T> {
        self.handle(operator.access(), function)
    }

    fn handle(self, access: Access, mut function: HostFunction) -> Class<T> {
        (function.role, function.signature.name) = (Role::Operator(access), access.metamethod().into());
        self.change(|class| {
            class.signature.operators.push(function.signature.clone());
            class.operators.push((access, Outer::Function(function).into_value()));
        })
    }

    /// Lets `pairs` go through these keys and values, as they are when the loop starts.
    pub fn iterate<K: IntoValue, V: IntoValue>(
        self,
        pairs: impl Fn(&mut Context, &T) -> HostResult<Vec<(K, V)>> + Send + Sync + 'static,
    ) -> Class<T> {
        let function = HostFunction::getter("", move |context, this: &T| {
            let convert = |(key, value): (K, V)| Ok::<_, Mismatch>((key.into_value()?, value.into_value()?));
            let pairs: Vec<_> = pairs(context, this)?.into_iter().map(convert).collect::<Result<_, _>>()?;
            context.charge(8 * pairs.len() as u64)?;
            Ok(Traversal::of_list(pairs))
        });
        let results = format!("fun(): {}, {}", K::lua_type(), V::lua_type());
        self.handle(Access::Pairs, function.types(&[], &[&results]))
    }

    /// What is known of it.
    pub fn signature(&self) -> &ClassSignature {
        &self.0.signature
    }
}

impl<T> Clone for Class<T> {
    fn clone(&self) -> Class<T> {
        Class(self.0.clone(), PhantomData)
    }
}

impl<T> fmt::Debug for Class<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Class").field(&self.0.signature.name).finish()
    }
}

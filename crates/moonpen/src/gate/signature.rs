//! What is known of a host's functions and classes without running them.

/// Describes a [`HostFunction`](crate::HostFunction). Types are written as LuaLS writes them.
///
/// ```
/// let double = moonpen::HostFunction::new("double", |_, n: i64| Ok(2 * n)).parameters(["n"]);
/// let parameter = &double.signature().parameters[0];
/// assert_eq!((&*parameter.name, &*parameter.type_name), ("n", "integer"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Signature {
    /// Where scripts find it, such as `orders.find`. For a class's member, the name alone.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The capability that it needs.
    pub capability: Option<String>,
    /// The position, from 0, of the argument that must be among the granted scopes.
    pub scope_argument: Option<usize>,
    /// The resource that the calling plugin must hold.
    pub lease: Option<String>,
    /// Its parameters, without a method's `self`. The one that stands for any number is called `...`.
    pub parameters: Vec<Parameter>,
    /// The types of its results. The one that stands for any number starts with `...`.
    pub results: Vec<String>,
    /// What a call costs of the `actions` budget.
    pub actions: u64,
    /// Whether it is a low-level function.
    pub is_raw: bool,
    /// Whether the script may have to wait for it.
    pub is_async: bool,
}

/// One parameter in a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, or else `arg1`, `arg2` and so on.
    pub name: String,
    /// Its type.
    pub type_name: String,
}

/// Describes a [`Class`](crate::Class), without what it inherits.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ClassSignature {
    /// Its name.
    pub name: String,
    /// The name of the class that it extends.
    pub base: Option<String>,
    /// What its objects are.
    pub description: String,
    /// What is called as `object:name(...)`.
    pub methods: Vec<Signature>,
    /// What is read as `object.name`.
    pub properties: Vec<Property>,
    /// Its operators, each named for its metamethod, such as `__add`, and with both operands as parameters.
    pub operators: Vec<Signature>,
}

/// One property in a [`ClassSignature`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Property {
    /// Its name.
    pub name: String,
    /// Its type.
    pub type_name: String,
    /// What it is.
    pub description: String,
    /// Whether scripts can assign to it.
    pub is_writable: bool,
}

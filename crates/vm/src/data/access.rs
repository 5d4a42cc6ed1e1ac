//! What a script can do to something of the host's, and how the values of that pass.

macro_rules! accesses {
    ($($(#[$doc:meta])* $name:ident = $metamethod:literal,)+) => {
        /// One thing that a script does to a host's function, object or view.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Access { $(#[doc = concat!("`", $metamethod, "`")] $(#[$doc])* $name,)+ }

        impl Access {
            /// Every one, in the order of their numbers.
            pub const ALL: &[Access] = &[$(Access::$name,)+];

            /// The name of the metamethod that stands for it.
            pub const fn metamethod(self) -> &'static str {
                match self { $(Access::$name => $metamethod,)+ }
            }
        }
    };
}

accesses! {
    Call = "__call",
    Get = "__index",
    Set = "__newindex",
    /// stands for `next`, which has no metamethod in Lua.
    Next = "__next",
    Pairs = "__pairs",
    Length = "__len",
    ToString = "__tostring",
    Close = "__close",
    Negate = "__unm",
    Complement = "__bnot",
    Add = "__add",
    Sub = "__sub",
    Mul = "__mul",
    Div = "__div",
    Mod = "__mod",
    FloorDiv = "__idiv",
    Pow = "__pow",
    And = "__band",
    Or = "__bor",
    Xor = "__bxor",
    Shl = "__shl",
    Shr = "__shr",
    Concat = "__concat",
    Equal = "__eq",
    Less = "__lt",
    LessOrEqual = "__le",
}

impl Access {
    /// Its place in a set of accesses.
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    /// Whether it has two operands, either of which may be the host's.
    pub const fn is_binary(self) -> bool {
        self as u8 >= Access::Add as u8
    }
}

/// Which tables in a list of values leave a sandbox as handles, and not as copies. There is a bit for each
/// position, and the highest stands for all later ones too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Keep(pub u32);

impl Keep {
    /// Every table is copied.
    pub const NONE: Keep = Keep(0);
    /// No table is copied.
    pub const ALL: Keep = Keep(u32::MAX);

    /// Whether the value at this position, counted from 0, is kept.
    pub fn has(self, position: usize) -> bool {
        self.0 >> position.min(31) & 1 != 0
    }
}

/// How a list of values leaves a sandbox.
#[derive(Clone, Copy, Debug, Default)]
pub struct Passage {
    /// Which tables are not copied.
    pub keep: Keep,
    /// Whether a proxy leaves as a [handle](super::Handle::proxied) that keeps it alive, and not as the host's value.
    pub pins: bool,
}

impl From<Keep> for Passage {
    #[inline]
    fn from(keep: Keep) -> Passage {
        Passage { keep, pins: false }
    }
}

/// Where values that enter a sandbox come from. The engine only hands it back to the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Zero is the host itself. What comes from anywhere else is always screened.
    pub sender: u64,
    /// Whether the values only name what a call is to work on.
    pub is_plumbing: bool,
}

/// A key of the two common kinds, where it lies.
#[derive(Clone, Copy, Debug)]
pub enum Field<'a> {
    /// An integer.
    Index(i64),
    /// A string.
    Name(&'a [u8]),
}

impl Field<'_> {
    /// The value as a field, if it is of either kind.
    pub fn of(key: &super::Value) -> Option<Field<'_>> {
        match key {
            super::Value::Integer(index) => Some(Field::Index(*index)),
            _ => key.as_bytes().map(Field::Name),
        }
    }
}

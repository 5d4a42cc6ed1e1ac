//! Lists of arguments and of results.

use std::ops::Deref;

use moonpen_vm::{Keep, Plain, Value};
use smallvec::SmallVec;

use super::{FromValue, IntoValue, Mismatch};

/// Where a list of values comes from.
pub trait Source {
    fn count(&self) -> usize;

    /// One of them, counted from 0, or nil. None is asked for twice.
    fn take(&mut self, position: usize) -> Value;
}

/// Where a list of values goes.
pub trait Sink {
    fn put(&mut self, value: Value);
}

impl Source for Vec<Value> {
    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    fn take(&mut self, position: usize) -> Value {
        self.get_mut(position).map(std::mem::take).unwrap_or_default()
    }
}

impl Source for Plain<'_> {
    #[inline(always)]
    fn count(&self) -> usize {
        Plain::count(*self)
    }

    #[inline(always)]
    fn take(&mut self, position: usize) -> Value {
        self.get(position)
    }
}

impl Sink for Vec<Value> {
    #[inline]
    fn put(&mut self, value: Value) {
        self.push(value);
    }
}

impl Sink for SmallVec<Value, 4> {
    #[inline]
    fn put(&mut self, value: Value) {
        self.push(value);
    }
}

/// All the arguments of a host function, or all the results of a call: one [`FromValue`], a tuple of them, or `()`.
///
/// As in Lua, missing values are nil and extra ones are dropped, unless the last is a [`Variadic`].
///
/// ```
/// let (name, age, email): (String, u32, Option<String>) = moonpen::Sandbox::new().eval("return 'Rex', 7")?;
/// assert_eq!((&*name, age, email), ("Rex", 7, None));
/// # Ok::<(), moonpen::Error>(())
/// ```
pub trait FromValues: Sized {
    #[doc(hidden)]
    const KEEP: Keep;

    /// Takes the values from `first` on, or gives the position of the one that does not fit.
    #[doc(hidden)]
    fn from_values(values: &mut impl Source, first: usize) -> Result<Self, (usize, Mismatch)>;

    /// A variadic's starts with `...`.
    #[doc(hidden)]
    fn lua_types(types: &mut Vec<String>);
}

/// All the results of a host function, or all the arguments of a call: one [`IntoValue`], a tuple of them, or `()`.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let repeat = sandbox.eval("return string.rep")?;
/// assert_eq!(sandbox.invoke::<String>(&repeat, ("ab", 2))?, "abab");
/// # Ok::<(), moonpen::Error>(())
/// ```
pub trait IntoValues {
    #[doc(hidden)]
    fn into_values(self, values: &mut impl Sink) -> Result<(), Mismatch>;

    #[doc(hidden)]
    fn lua_types(types: &mut Vec<String>);
}

impl<T: FromValue> FromValues for T {
    const KEEP: Keep = Keep(T::KEEPS_TABLES as u32);

    #[inline]
    fn from_values(values: &mut impl Source, first: usize) -> Result<T, (usize, Mismatch)> {
        T::from_value(values.take(first)).map_err(|why| (first, why))
    }

    fn lua_types(types: &mut Vec<String>) {
        types.push(T::lua_type());
    }
}

impl<T: IntoValue> IntoValues for T {
    #[inline(always)]
    fn into_values(self, values: &mut impl Sink) -> Result<(), Mismatch> {
        values.put(self.into_value()?);
        Ok(())
    }

    fn lua_types(types: &mut Vec<String>) {
        types.push(T::lua_type());
    }
}

/// Any number of values, at the end of a list of arguments or results.
///
/// ```
/// let moonpen::Variadic::<u8>(bytes) = moonpen::Sandbox::new().eval("return ('abc'):byte(1, -1)")?;
/// assert_eq!(bytes, b"abc");
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variadic<T>(pub Vec<T>);

impl<T> Deref for Variadic<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: FromValue> FromValues for Variadic<T> {
    const KEEP: Keep = if T::KEEPS_TABLES { Keep::ALL } else { Keep::NONE };

    #[inline(always)]
    fn from_values(values: &mut impl Source, first: usize) -> Result<Variadic<T>, (usize, Mismatch)> {
        // Most lists are empty, and collecting nothing is not free.
        if first >= values.count() {
            return Ok(Variadic(Vec::new()));
        }
        (first..values.count())
            .map(|position| T::from_values(values, position))
            .collect::<Result<_, _>>()
            .map(Variadic)
    }

    fn lua_types(types: &mut Vec<String>) {
        types.push(format!("...{}", T::lua_type()));
    }
}

impl<T: IntoValue> IntoValues for Variadic<T> {
    #[inline]
    fn into_values(self, values: &mut impl Sink) -> Result<(), Mismatch> {
        // This spares the usual empty list an iterator and its destructor.
        if self.0.is_empty() {
            return Ok(());
        }
        self.0.into_iter().try_for_each(|value| value.into_values(values))
    }

    fn lua_types(types: &mut Vec<String>) {
        types.push(format!("...{}", T::lua_type()));
    }
}

impl FromValues for () {
    const KEEP: Keep = Keep::ALL;

    fn from_values(_: &mut impl Source, _: usize) -> Result<(), (usize, Mismatch)> {
        Ok(())
    }

    fn lua_types(_: &mut Vec<String>) {}
}

impl IntoValues for () {
    fn into_values(self, _: &mut impl Sink) -> Result<(), Mismatch> {
        Ok(())
    }

    fn lua_types(_: &mut Vec<String>) {}
}

macro_rules! tuples {
    ($([$($type:ident $index:tt),*] $last:tt;)+) => {$(
        impl<$($type: FromValue,)* Last: FromValues> FromValues for ($($type,)* Last,) {
            const KEEP: Keep = Keep($(($type::KEEPS_TABLES as u32) << $index |)* Last::KEEP.0 << $last);

            #[inline]
            fn from_values(values: &mut impl Source, first: usize) -> Result<Self, (usize, Mismatch)> {
                Ok(($($type::from_values(values, first + $index)?,)* Last::from_values(values, first + $last)?,))
            }

            fn lua_types(types: &mut Vec<String>) {
                $(types.push($type::lua_type());)*
                Last::lua_types(types);
            }
        }

        impl<$($type: IntoValue,)* Last: IntoValues> IntoValues for ($($type,)* Last,) {
            #[inline]
            fn into_values(self, values: &mut impl Sink) -> Result<(), Mismatch> {
                $(values.put(self.$index.into_value()?);)*
                self.$last.into_values(values)
            }

            fn lua_types(types: &mut Vec<String>) {
                $(types.push($type::lua_type());)*
                Last::lua_types(types);
            }
        }
    )+};
}

tuples! {
    [] 0;
    [A 0] 1;
    [A 0, B 1] 2;
    [A 0, B 1, C 2] 3;
    [A 0, B 1, C 2, D 3] 4;
    [A 0, B 1, C 2, D 3, E 4] 5;
    [A 0, B 1, C 2, D 3, E 4, F 5] 6;
    [A 0, B 1, C 2, D 3, E 4, F 5, G 6] 7;
}

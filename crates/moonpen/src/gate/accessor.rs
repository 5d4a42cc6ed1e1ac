//! Properties whose code runs while their object is not locked.

use super::function::{HostFunction, Role};

impl HostFunction {
    /// Makes a [getter](HostFunction::getter) of a function that takes the [`Object`](crate::Object). The object is
    /// not in use while it runs, so it may call back, wait, or need a lock of its own.
    ///
    /// ```
    /// use moonpen::{Class, HostFunction, Object, Sandbox};
    ///
    /// let size = HostFunction::new("size", |_, list: Object| Ok(list.with(|list: &mut Vec<u8>| list.len())?));
    /// let mut sandbox = Sandbox::new();
    /// sandbox.set_global("list", Class::new("List").member(size.into_getter()).instance(vec![7_u8]))?;
    /// assert_eq!(sandbox.eval::<u32>("return list.size")?, 1);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn into_getter(self) -> HostFunction {
        self.into_accessor(Role::Getter, 0)
    }

    /// The same for a [setter](HostFunction::setter), from a function that takes the object and the value.
    pub fn into_setter(self) -> HostFunction {
        self.into_accessor(Role::Setter, 1)
    }

    fn into_accessor(mut self, role: Role, values: usize) -> HostFunction {
        let parameters = &mut self.signature.parameters;
        parameters.drain(..parameters.len().saturating_sub(values));
        HostFunction { role, ..self }
    }
}

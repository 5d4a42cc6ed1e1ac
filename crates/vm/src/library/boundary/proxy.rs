//! What stands for a host's value in the heap: a bound function, or a hidden table with a metatable that no script
//! can reach or change.

use crate::data::{Access, Form, HostValue};
use crate::heap::{Table, Tag, Value};
use crate::library::catalog::native;
use crate::machine::{Fault, Machine};

/// The one proxy of a value.
pub(super) fn proxy(vm: &mut Machine, value: &HostValue) -> Result<Value, Fault> {
    if let Some(proxy) = vm.proxy_of(value.id()) {
        vm.charge(4);
        return Ok(proxy);
    }
    let anchor = Value::from(value.hosted().anchor().and_then(|id| vm.proxy_of(id)));
    let (tag, metatable) = match value.hosted().form() {
        Form::Function => {
            let bind = |vm: &mut Machine, place| {
                vm.heap.bind(native!("host function"), &[Value::cursor(place), anchor])
            };
            return Ok(vm.add_proxy(value, bind));
        }
        Form::View { accesses } => {
            (Tag::VIEW, metatable(vm, i64::MIN + i64::from(accesses), accesses, None)?)
        }
        Form::Object { class, accesses } => {
            (Tag::USERDATA, metatable(vm, -1 - i64::from(class), accesses, Some(value.name()))?)
        }
    };
    Ok(vm.add_proxy(value, |vm, place| {
        let proxy = vm.heap.table(2, 0);
        proxy.set_items_from(&mut vm.heap, 0, &[Value::cursor(place), anchor]);
        vm.heap.set_metatable(proxy, Some(metatable));
        proxy.hide_as(&mut vm.heap, tag)
    }))
}

/// Where the host's value is, if this is a proxy.
#[inline]
pub(super) fn place_of(vm: &Machine, value: Value) -> Option<u32> {
    let marker = match value.as_bound() {
        Some(bound) if Value::native(bound.native(&vm.heap)).is(native!("host function")) => bound.value(0),
        _ => value.as_userdata()?.item(&vm.heap, 1)?,
    };
    Some(marker.get(&vm.heap)).filter(|marker| marker.tag() == Tag::CURSOR).map(|marker| marker.bits() as u32)
}

/// The metatable that the registry keeps under `key`, made when it is first asked for.
fn metatable(vm: &mut Machine, key: i64, accesses: u32, name: Option<&str>) -> Result<Table, Fault> {
    if let Some(metatable) = vm.registry.get(&vm.heap, key.into()).as_table() {
        return Ok(metatable);
    }
    let metatable = vm.heap.table(0, (accesses.count_ones() as usize).min(Access::ALL.len()) + 2);
    for &access in Access::ALL.iter().filter(|access| accesses & access.bit() != 0) {
        let handler = vm.heap.bind(native!("host access"), &[(access as i64).into()]);
        vm.set_field(metatable, access.metamethod(), handler);
    }
    let name = name.map(|name| vm.heap.string(crate::machine::excerpt(name.as_bytes())));
    vm.set_field(metatable, "__name", name);
    vm.set_field(metatable, "__metatable", name.map_or(false.into(), Value::from));
    vm.raw_set(vm.registry, key, metatable)?;
    Ok(metatable)
}

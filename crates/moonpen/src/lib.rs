//! A sandbox for running untrusted Lua 5.4.

#![forbid(unsafe_code)]

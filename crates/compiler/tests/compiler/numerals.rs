//! Text to numbers.

use moonpen_compiler::Number::{Float, Integer};
use moonpen_compiler::{MAX_NUMERAL, parse_number};

#[test]
fn numbers() {
    for (text, number) in [
        (" \t\x0b12\r\n", Integer(12)),
        ("+7", Integer(7)),
        ("-9223372036854775808", Integer(i64::MIN)),
        ("9223372036854775808", Float(2f64.powi(63))),
        ("-0x10", Integer(-16)),
        ("0x1ffffffffffffffff", Integer(-1)),
        ("1.", Float(1.0)),
        (".5e+1", Float(5.0)),
        ("1e999", Float(f64::INFINITY)),
        ("0x.8", Float(0.5)),
        ("0XAP-1", Float(5.0)),
        ("0x1p99999999999999999999", Float(f64::INFINITY)),
        ("0x1p-99999999999999999999", Float(0.0)),
    ] {
        assert_eq!(parse_number(text.as_bytes()), Some(number), "{text}");
    }
}

#[test]
fn hexadecimal_floats_round_once_and_to_even() {
    for (text, float) in [
        ("0x1.00000000000008", 1.0),
        ("0x1.000000000000080000000001", 1.0 + f64::EPSILON),
        ("0x1.00000000000018", 1.0 + 2.0 * f64::EPSILON),
        ("0x1.fffffffffffffp1023", f64::MAX),
        ("0x1.fffffffffffff8p1023", f64::INFINITY),
        ("0x1p-1074", f64::from_bits(1)),
        ("0x1p-1075", 0.0),
        ("0x1.0000000000000001p-1075", f64::from_bits(1)),
        ("0x0.fffffffffffff8p-1022", f64::MIN_POSITIVE),
    ] {
        assert_eq!(parse_number(text.as_bytes()), Some(Float(float)), "{text}");
    }
}

#[test]
fn other_text() {
    for text in
        ["", " ", "-", ".", "0x", "0x.", "0x1p", "1e", "1 2", "- 1", "--1", "inf", "nan", "1\0", "1_0"]
    {
        assert_eq!(parse_number(text.as_bytes()), None, "{text}");
    }
    assert_eq!(parse_number(&vec![b'0'; MAX_NUMERAL]), Some(Integer(0)));
    assert_eq!(parse_number(&vec![b'0'; MAX_NUMERAL + 1]), None);
}

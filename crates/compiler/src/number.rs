//! Lua's arithmetic on numbers, shared by constant folding and the interpreter so that they cannot disagree.

/// A Lua number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A 64-bit integer.
    Integer(i64),
    /// A 64-bit float.
    Float(f64),
}

impl Number {
    /// The nearest float.
    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Self::Integer(n) => n as f64,
            Self::Float(n) => n,
        }
    }

    /// The integer with exactly this value, if there is one.
    #[inline]
    pub fn to_integer(self) -> Option<i64> {
        match self {
            Self::Integer(n) => Some(n),
            // The cast saturates, and 2^63 would survive the round trip through `i64::MAX`.
            Self::Float(n) => Some(n as i64).filter(|&whole| whole as f64 == n && whole != i64::MAX),
        }
    }

    /// Compares by mathematical value, without rounding the integer. `None` means that one is NaN.
    #[inline]
    pub fn compare(self, other: Self) -> Option<std::cmp::Ordering> {
        fn mixed(integer: i64, float: f64) -> Option<std::cmp::Ordering> {
            // Rounding keeps order, so only a tie needs a closer look, and then the float is whole.
            Some(
                (integer as f64).partial_cmp(&float)?.then_with(|| i128::from(integer).cmp(&(float as i128))),
            )
        }
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Integer(a), Self::Float(b)) => mixed(a, b),
            (Self::Float(a), Self::Integer(b)) => mixed(b, a).map(std::cmp::Ordering::reverse),
        }
    }
}

/// An arithmetic or bitwise operator. The unary ones ignore their second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the operators")]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    FloorDiv,
    Pow,
    Negate,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Complement,
}

impl Operator {
    /// Whether it works on integers alone.
    #[inline]
    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor | Self::Shl | Self::Shr | Self::Complement)
    }

    /// Applies the operator. `None` means an integer division by zero, or a bitwise operand that is not whole.
    #[inline(always)]
    pub fn apply(self, a: Number, b: Number) -> Option<Number> {
        match (a, b) {
            (Number::Integer(a), Number::Integer(b)) => self.on_integers(a, b),
            _ if self.is_bitwise() => self.on_integers(a.to_integer()?, b.to_integer()?),
            _ => self.on_floats(a.to_float(), b.to_float()).map(Number::Float),
        }
    }

    /// Applies the operator to two integers. `None` means a division by zero.
    #[inline(always)]
    pub fn on_integers(self, a: i64, b: i64) -> Option<Number> {
        Some(Number::Integer(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div | Self::Pow => return self.on_floats(a as f64, b as f64).map(Number::Float),
            Self::Mod => floored_division(a, b)?.1,
            Self::FloorDiv => floored_division(a, b)?.0,
            Self::Negate => a.wrapping_neg(),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => shift_left(a, b),
            Self::Shr => shift_left(a, b.wrapping_neg()),
            Self::Complement => !a,
        }))
    }

    /// Applies the operator to two floats. `None` means that it is bitwise.
    #[inline(always)]
    pub fn on_floats(self, a: f64, b: f64) -> Option<f64> {
        Some(match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Mod => float_modulo(a, b),
            Self::FloorDiv => floor(a / b),
            Self::Pow if b == 2.0 => a * a,
            Self::Pow => power(a, b),
            Self::Negate => -a,
            _ => return None,
        })
    }
}

/// Quotient and remainder, rounded towards minus infinity.
#[inline(always)]
fn floored_division(a: i64, b: i64) -> Option<(i64, i64)> {
    if a >= 0 && b > 0 {
        return Some(((a as u64 / b as u64) as i64, (a as u64 % b as u64) as i64));
    }
    if b == 0 {
        return None;
    }
    let (quotient, remainder) = (a.wrapping_div(b), a.wrapping_rem(b));
    Some(if remainder != 0 && (remainder ^ b) < 0 {
        (quotient - 1, remainder + b)
    } else {
        (quotient, remainder)
    })
}

#[inline(always)]
fn shift_left(value: i64, by: i64) -> i64 {
    match by {
        0..64 => value << by,
        -63..0 => (value as u64 >> -by) as i64,
        _ => 0,
    }
}

/// Floats from this size on have no fraction.
const WHOLE_FROM: f64 = (1_u64 << 52) as f64;

/// `f64::floor` is a call of the C library unless the build targets a recent processor.
#[inline(always)]
fn floor(float: f64) -> f64 {
    if float.abs() < WHOLE_FROM {
        let whole = float as i64 as f64;
        (if whole > float { whole - 1.0 } else { whole }).copysign(float)
    } else {
        float
    }
}

/// `a % b` where that is quick: `b` is a positive whole number, and both are within the range of exact integers.
#[inline(always)]
pub fn whole_modulo(a: f64, b: f64) -> Option<f64> {
    let (whole, divisor) = (a as i64, b as i64);
    // Each step is exact, since the fraction and the true remainder are both floats.
    (a.abs() < WHOLE_FROM && b < WHOLE_FROM && divisor > 0 && divisor as f64 == b)
        .then(|| with_sign_of_divisor(((whole % divisor) as f64 + (a - whole as f64)).copysign(a), b))
}

#[inline(never)]
fn float_modulo(a: f64, b: f64) -> f64 {
    with_sign_of_divisor(a % b, b)
}

#[inline(always)]
fn with_sign_of_divisor(remainder: f64, b: f64) -> f64 {
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
}

#[inline(never)]
fn power(a: f64, b: f64) -> f64 {
    pxfm::f_pow(a, b)
}

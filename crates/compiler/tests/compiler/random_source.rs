//! Makes up valid chunks that mix every construct.

/// A seeded writer of Lua source.
pub struct Author {
    state: u64,
    labels: u32,
}

const VARIABLES: &[&str] = &["a", "b", "c", "d", "g"];
const CONSTANTS: &[&str] = &[
    "nil",
    "true",
    "false",
    "0",
    "1",
    "2",
    "-3",
    "2.0",
    "0.5",
    "70000",
    "5000000000",
    "'s'",
    "'10'",
    "k",
    "n",
    "'a string that is too long to be the name of a field'",
];
const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "//", "^", "&", "|", "~", "<<", ">>", "..", "<", "<=", ">", ">=", "==", "~=",
    "and", "or", "and", "or", "and", "or", "and", "or",
];

/// In a form, `E` is an expression, `P` a prefix expression, `T` a target, `V` a variable, `O` an operator, `B` a
/// block, `R` a block in a loop, `F` a function's block, and `L` the form's own label.
const PREFIXES: &[&str] = &[
    "V",
    "V",
    "V",
    "(E)",
    "P.x",
    "P[E]",
    "P[1]",
    "P()",
    "P(E)",
    "P(E, E)",
    "P:m(E)",
    "f(E)",
    "P{E}",
    "P:a_method_whose_name_is_longer_than_a_short_string()",
];
const EXPRESSIONS: &[&str] = &[
    "P",
    "P",
    "E O E",
    "E O E",
    "E O E",
    "E O E O E",
    "(E O E)",
    "not E",
    "- E",
    "#P",
    "~ E",
    "...",
    "{}",
    "{E, E}",
    "{x = E, y = E}",
    "{x = E, E, [E] = E, E}",
    "{E, x = E, x = E}",
    "function(a, ...) F end",
];
const TARGETS: &[&str] = &["V", "V", "V", "V.x", "V[V]", "V[E]", "P.y", "P[2]"];
const STATEMENTS: &[&str] = &[
    "T = E",
    "T = E",
    "T = E",
    "T, T = E, E",
    "T, T, T = E, E",
    "T, T = E, E, E",
    "P(E)",
    "f(V, V, E)",
    "local V = E",
    "local V",
    "local V, V = E, E",
    "local V, V, V = E",
    "local V = E, E",
    "local k <const> = E",
    "local n = 7",
    "local z <close> = closer(E)",
    "local function V(b, ...) F end",
    "function V.x:m(...) F end",
    "do B end",
    "if E then B end",
    "if E then B else B end",
    "if E then B elseif E then B else B end",
    "while more() and E do R end",
    "repeat R until done() or E",
    "for V = 1, 3 do R end",
    "for V = 3, 1, -1 do R end",
    "for V, V in each(E) do R end",
    "for V in each(E) do R end",
    "if E then return end",
    "if E then return E end",
    "if E then return E, E end",
    "if E then return P(E) end",
    "do if E then goto L end B ::L:: end",
    "do do if E then B goto L end B end ::L:: B end",
    "do ::L:: B if more() then goto L end end",
];
const LOOP_STATEMENTS: &[&str] =
    &["if E then break end", "if E then B break end", "do R end", "if E then R else R end"];

impl Author {
    pub fn new(seed: u64) -> Self {
        Self { state: seed, labels: 0 }
    }

    pub fn chunk(&mut self) -> String {
        let mut source = String::new();
        self.expand(
            "local a, b, c, d = ... local k <const> = 4 local n = 2 B B return a, b, c, d",
            5,
            &mut source,
        );
        source
    }

    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn choose(&mut self, forms: &[&str], depth: u32, source: &mut String) {
        let form = forms[self.below(forms.len())];
        self.expand(form, depth.saturating_sub(1), source);
    }

    fn expand(&mut self, form: &str, depth: u32, source: &mut String) {
        self.labels += 1;
        let label = self.labels;
        for letter in form.chars() {
            match letter {
                'E' if self.below(5) == 0 => self.choose(CONSTANTS, 0, source),
                'E' | 'P' if depth == 0 => self.choose(VARIABLES, 0, source),
                'E' => self.choose(EXPRESSIONS, depth, source),
                'P' => self.choose(PREFIXES, depth, source),
                'T' => self.choose(TARGETS, depth, source),
                'V' => self.choose(VARIABLES, 0, source),
                'O' => self.choose(OPERATORS, 0, source),
                'L' => *source += &format!("l{label}"),
                'B' | 'R' | 'F' => self.block(letter == 'R', depth, source),
                _ => source.push(letter),
            }
        }
    }

    fn block(&mut self, is_in_loop: bool, depth: u32, source: &mut String) {
        for _ in 0..self.below(depth as usize + 1) {
            let forms = if is_in_loop && self.below(4) == 0 { LOOP_STATEMENTS } else { STATEMENTS };
            source.push_str("\n;");
            self.choose(forms, depth, source);
        }
    }
}

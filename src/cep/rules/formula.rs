//! Arithmetic and logic over named numbers.
//!
//! There are no loops, no definitions and no functions but those listed here, so the time that a
//! formula takes is bounded by its length.

use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};

const MAX_BYTES: usize = 1024;
const MAX_DEPTH: usize = 32;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const OF_ONE: [(&str, Unary); 8] = [
    ("abs", f64::abs),
    ("ceil", f64::ceil),
    ("floor", f64::floor),
    ("round", f64::round),
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log10", f64::log10),
];

const OF_TWO: [(&str, Binary); 2] = [
    ("min", |a, b| if a < b || a.is_nan() { a } else { b }),
    ("max", |a, b| if a > b || a.is_nan() { a } else { b }),
];

/// The infix operators, with their priorities. NaN on either side gives NaN, unless the other side
/// of `&&` or `||` decides the result alone.
const BETWEEN: [(&str, i64, Binary); 12] = [
    ("^", 6, f64::powf),
    ("*", 5, |a, b| a * b),
    ("/", 5, |a, b| a / b),
    ("%", 5, |a, b| a % b),
    ("<", 3, |a, b| truth(a < b, a, b)),
    ("<=", 3, |a, b| truth(a <= b, a, b)),
    (">", 3, |a, b| truth(a > b, a, b)),
    (">=", 3, |a, b| truth(a >= b, a, b)),
    ("==", 3, |a, b| truth(a == b, a, b)),
    ("!=", 3, |a, b| truth(a != b, a, b)),
    ("&&", 2, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { truth(true, a, b) }),
    ("||", 1, |a, b| if a.abs() > 0.0 || b.abs() > 0.0 { 1.0 } else { truth(false, a, b) }),
];

fn truth(holds: bool, a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { holds.into() }
}

#[derive(Clone, Debug)]
struct Operators;

impl MakeOperators<f64> for Operators {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        // Reordering would change how results are rounded.
        let binary = |prio, apply: Binary| BinOp { apply, prio, is_commutative: false };
        let mut all = vec![
            Operator::make_bin_unary("+", binary(4, |a: f64, b| a + b), |a| a),
            Operator::make_bin_unary("-", binary(4, |a, b| a - b), |a| -a),
            Operator::make_unary("!", |a: f64| truth(a == 0.0, a, a)),
        ];
        all.extend(OF_ONE.map(|(name, apply)| Operator::make_unary(name, apply)));
        all.extend(OF_TWO.map(|(name, apply)| Operator::make_bin(name, binary(0, apply))));
        all.extend(
            BETWEEN.map(|(sign, prio, apply)| Operator::make_bin(sign, binary(prio, apply))),
        );
        all
    }
}

/// An expression whose names stand for `T`s.
#[derive(Debug)]
pub(super) struct Formula<T> {
    expression: FlatEx<f64, Operators>,
    terms: Vec<T>,
}

impl<T: Copy> Formula<T> {
    pub(super) fn new(
        text: &str,
        resolve: impl FnMut(&str) -> Result<T, String>,
    ) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let expression = FlatEx::<f64, Operators>::parse(&spelled_out(text)?)
            .map_err(|error| error.msg().split(", left:").next().unwrap_or_default().to_owned())?;
        let names = expression.var_names().iter().map(String::as_str);
        Ok(Self { terms: names.map(resolve).collect::<Result<_, _>>()?, expression })
    }

    pub(super) fn value(&self, term: impl FnMut(T) -> f64) -> f64 {
        let values: Vec<_> = self.terms.iter().copied().map(term).collect();
        self.expression.eval(&values).unwrap_or(f64::NAN)
    }
}

/// `text` as exmex cannot mistake it. Names go in braces, or `maximum` would begin with a function;
/// `max(a, b)` becomes `((a) max (b))`, or it could not be nested; and numbers lose their exponents.
fn spelled_out(text: &str) -> Result<String, String> {
    let (mut out, mut rest) = (String::new(), text.trim());
    // For each open parenthesis, the function that awaits its comma, and what closes it.
    let mut open: Vec<(Option<&str>, &str)> = Vec::new();
    let mut after_value = false;
    while let Some(first) = rest.chars().next() {
        let token;
        (token, rest) = rest.split_at(token_length(rest).max(first.len_utf8()));
        rest = rest.trim_start();
        let is_word = first.is_alphanumeric() || "_.".contains(first);
        let begins_value = is_word || token == "(" || token == "!";
        if begins_value == after_value && token != "-" && token != "+" {
            let expected = if after_value { "an operator" } else { "a value" };
            return Err(format!("expected {expected}, found {token:?}"));
        }
        after_value = token == ")" || (is_word && !rest.starts_with('('));
        match token {
            "(" => {
                open.push((None, ")"));
                out += token;
            }
            ")" | "," => match (token, open.pop()) {
                (")", Some((None, closing))) => out += closing,
                (",", Some((Some(function), closing))) => {
                    open.push((None, closing));
                    out += &format!("){function}(");
                }
                (")", None) => return Err("a parenthesis is closed but not opened".into()),
                _ => return Err("min and max take two values, and other functions one".into()),
            },
            _ if is_word && !after_value => {
                if OF_TWO.iter().any(|function| function.0 == token) {
                    open.push((Some(token), "))"));
                    out += "((";
                    rest = rest[1..].trim_start();
                } else if OF_ONE.iter().any(|function| function.0 == token) {
                    out += token;
                } else {
                    let known = OF_ONE.map(|function| function.0).join(", ");
                    return Err(format!(
                        "{token:?} is no function; there are {known}, min and max"
                    ));
                }
            }
            _ if first.is_ascii_digit() || first == '.' => {
                let number = token.parse().ok().filter(|number: &f64| number.is_finite());
                out += &number.ok_or_else(|| format!("{token:?} is not a number"))?.to_string();
            }
            _ if is_word => out += &format!("{{{token}}}"),
            _ if "+-!".contains(token) || BETWEEN.iter().any(|it| it.0 == token) => out += token,
            _ => return Err(format!("{token:?} is no operator")),
        }
        out.push(' ');
        if open.len() > MAX_DEPTH {
            return Err(format!("it nests deeper than {MAX_DEPTH}"));
        }
    }
    match (after_value, open.is_empty()) {
        (true, true) => Ok(out),
        (true, false) => Err("a parenthesis is not closed".into()),
        (false, _) => Err("expected a value at its end".into()),
    }
}

/// The length of the name, number or two-letter operator that `text` begins with.
fn token_length(text: &str) -> usize {
    if BETWEEN.iter().any(|(sign, ..)| sign.len() == 2 && text.starts_with(sign)) {
        return 2;
    }
    let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let goes_on = |&(at, c): &(usize, char)| {
        let in_exponent = is_number && "+-".contains(c) && text[..at].ends_with(['e', 'E']);
        c.is_alphanumeric() || "_.".contains(c) || in_exponent
    };
    text.char_indices().find(|it| !goes_on(it)).map_or(text.len(), |(at, _)| at)
}
